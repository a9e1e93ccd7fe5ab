# fish's hooks. See ../dialects.ts for how they are used, and ../marks.ts for what they print.
# ../shell-files.ts fills in the @NAME@ placeholders and removes the comments.

set -g __holdfast @WRAPPER@
set -q __holdfast_status; or set -g __holdfast_status 0

function __holdfast_mark
    builtin printf '\e]133;%s;holdfast=@KEY@;by=%s;%s\a' $argv[1] $fish_pid "$argv[2]" >/dev/tty
end

function __holdfast_return
    return $argv[1]
end

function __holdfast_begin
    set -g __holdfast_id $argv[1]
    builtin printf $argv[2] >/dev/tty
    __holdfast_mark C "id=$argv[1]"
    # `set` and `&` keep the previous status, which would then look like this command's. So the
    # previous status is passed on only to a command that mentions it.
    string match -q '*$status*' -- $argv[3]; or return 0
    return $__holdfast_status
end

function __holdfast_enter
    set -l from $PWD
    builtin cd -- $argv[1]; or return
    set -g __holdfast_from $from
end

function __holdfast_go_back
    set -q __holdfast_from; or return 0
    builtin cd -- $__holdfast_from
    set -e __holdfast_from
end

function __holdfast_end
    __holdfast_go_back
    set -l stopped (builtin jobs 2>/dev/null | string replace -rf '^(\d+)\t(?:\S+\t){1,2}stopped\t.*' '$1' | string join ,)
    set -l cwd $PWD
    string match -qr '[[:cntrl:]]' -- $cwd; and set cwd ''
    set -g __holdfast_id ''
    __holdfast_mark "D;$__holdfast_status" "id=$argv[1];stopped=$stopped;cwd=$cwd"
end

function __holdfast_preexec --on-event fish_preexec
    set -l text (string sub -l 1024 -- $argv[1] | string escape --style=url | string join %0A)
    string match -q ' *' -- $argv[1]; and set text ''
    __holdfast_mark C "text=$text"
end

function __holdfast_postexec --on-event fish_postexec
    set -g __holdfast_status $status
    set -q __holdfast_ended; or __holdfast_end "$__holdfast_id"
    set -e __holdfast_ended
    set -q __holdfast_aside; and commandline -r -- $__holdfast_aside\n; and set -e __holdfast_aside
end

function __holdfast_ask
    set -l holds empty
    commandline | string match -qr '[^[:space:][:cntrl:]]'; and set holds text
    __holdfast_mark L "text=$holds"
end

function __holdfast_run
    commandline --paging-mode; and commandline -f cancel
    # An unfinished command that was typed ahead is restored at the next prompt.
    test (commandline | count) -gt 1; and set -g __holdfast_aside (commandline | string collect)
    commandline -r -- ' eval (string collect <$__holdfast)'
    commandline -f execute
end

function __holdfast_prompt --on-event fish_prompt
    for mode in (bind --list-modes)
        for lead in \x1e \x1e\x1e
            bind -M $mode "$lead"9731 __holdfast_ask
            bind -M $mode "$lead"9732 __holdfast_run
        end
    end
    @REPORT_ENVIRONMENT@
    __holdfast_mark A keys=1
end

function __holdfast_last_words --on-event fish_exit
    __holdfast_go_back
    @REPORT_ENVIRONMENT@
end
