# bash's hooks. See ../dialects.ts for how they are used, and ../marks.ts for what they print.
# ../shell-files.ts fills in the @NAME@ placeholders and removes the comments.
#
# A DEBUG trap fires before each simple command, even in PROMPT_COMMAND or a key binding, and
# preexec hooks mistake that for the user's next command. So wherever such a trap may be set, the
# work is done in a command substitution inside a redirection, which does not fire it.
#
# bash copies a function's body on each call, so rarely needed code has functions of its own.

{ __holdfast_loading=$-; \builtin set +a; }

__holdfast_mark() {
  \builtin printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { \builtin return "$1"; }

# Reads a trap into __holdfast_trap without forking.
__holdfast_read_trap() {
  { \builtin trap -p "$1"; \builtin printf '\0'; } 1<>@SCRATCH@
  IFS= \builtin read -rd '' __holdfast_trap <@SCRATCH@
  # POSIX mode prints this when no trap is set.
  [[ $__holdfast_trap != 'trap -- - '* ]] || __holdfast_trap=
}

__holdfast_forget_trigger() {
  \builtin local last
  [[ ${HISTIGNORE-} != *__holdfast* ]] || \builtin printf -v HISTIGNORE %s "${HISTIGNORE/'*"$__holdfast"'}"
  last=$(HISTTIMEFORMAT= \builtin history 1)
  last=${last#"${last%%[0-9]*}"}
  [[ $last != *'"$__holdfast"' ]] || \builtin history -d "${last%%[!0-9]*}"
}

# Wraps the user's ERR trap, which is the third word of `trap -p`'s output, in ours. Unless the user
# has set -E, their trap must not fire in functions or subshells. The first line resets the parser
# before it meets a quote, for the reason given in ../dialects.ts.
__holdfast_wrap_trap() {
  \builtin trap -- '{ __holdfast_failure=$?; \eval \) || \:; } 2>/dev/null
if { [[ ${__holdfast_flags-} == *E* || $BASH_SUBSHELL${FUNCNAME-source} == 0source ]]; } 2>/dev/null; then
{ __holdfast_return "$__holdfast_failure" && \builtin :; } 2>/dev/null
'"${3-}"'
fi; { __holdfast_failed; } 2>/dev/null' ERR
}

__holdfast_set_options() {
  \builtin local on="${1//[^aefuvxCET]}"
  \builtin set +aefuvxCET +o pipefail
  [[ $1 != *,* ]] || \builtin set -o pipefail
  [[ -z $on ]] || \builtin set "-$on"
}

__holdfast_save_pagers() { @PAGERS_OFF@; }
__holdfast_restore_pagers() { @PAGERS_BACK@; }

__holdfast_begin() {
  \builtin export -n __holdfast_status __holdfast_flags
  [[ ! -o pipefail ]] || __holdfast_flags+=,
  __holdfast_id=$1 __holdfast_pid=$$ __holdfast_restore= __holdfast_hooks=${PROMPT_COMMAND[*]-}
  # With stdout closed, this succeeds only if there is no trap to print.
  if \builtin trap -p ERR >&-; then __holdfast_trap=; else __holdfast_read_trap ERR; fi
  __holdfast_own_trap=$__holdfast_trap __holdfast_own_exit= __holdfast_own_pagers=@PAGERS_SET@
  if [[ -z $__holdfast_trap ]]; then
    \builtin trap '{ __holdfast_failure=$?; __holdfast_failed; } 2>/dev/null' ERR
  elif [[ $__holdfast_trap != *__holdfast_failed* ]]; then
    \builtin eval "__holdfast_wrap_trap $__holdfast_trap"
  fi
  if \builtin declare -F exit >/dev/null; then __holdfast_own_exit=$(\builtin declare -f exit); fi
  [[ -o posix ]] || \builtin eval 'function exit { { __holdfast_exit "$?" "$@"; } 2>/dev/null; \builtin exit "$__holdfast_exiting"; }'
  if \builtin declare -F __holdfast_traced >/dev/null; then
    __holdfast_forget_trigger
    __holdfast_expect_interrupt
  else
    __holdfast_direct=
  fi
  if [[ $__holdfast_own_pagers ]]; then __holdfast_save_pagers; else \builtin export @NO_PAGERS@; fi
  \builtin printf "$2"'\033]133;C;holdfast=@KEY@;by=%s;id=%s\a' "$$" "$1" >/dev/tty
  __holdfast_set_options "${__holdfast_flags/e}${3-}"
  \builtin return "$__holdfast_status"
}

__holdfast_enter() {
  \builtin local from="$PWD" before="${OLDPWD-$PWD}"
  \builtin cd -- "$1" || \builtin return
  __holdfast_from=$from __holdfast_before=$before
}

# An interrupt skips the rest of the wrapper, so the next prompt must clean up in the shell itself.
# With a DEBUG trap, that cleanup has to run before the user's prompt hooks.
__holdfast_expect_interrupt() {
  if \builtin declare -F __holdfast_traced >/dev/null && [[ ${PROMPT_COMMAND-} ]]; then
    \builtin printf -v PROMPT_COMMAND %s "$__holdfast_early$PROMPT_COMMAND" && \builtin return
  fi
  __holdfast_direct=
}

__holdfast_in_command() {
  [[ ${__holdfast_id-} && ${BASHPID-$$} == "${__holdfast_pid-}" && $BASH_SUBSHELL == 0 ]]
}

__holdfast_failed() {
  if [[ $- == *e* ]] && __holdfast_in_command; then __holdfast_abort "$__holdfast_failure"; fi
}

__holdfast_exit() {
  __holdfast_exiting=${2-$1}
  __holdfast_in_command || \builtin return 0
  (\builtin exit "${2-$1}") && \builtin :
  __holdfast_abort "$?"
}

# Ends only the command: an interrupt skips the rest of it and returns to the prompt.
__holdfast_abort() {
  \builtin set +aeu
  __holdfast_status=$1
  __holdfast_read_trap INT
  __holdfast_restore="$__holdfast_trap"'__holdfast_set_options "${__holdfast_flags-}"'
  \builtin local trapped="$__holdfast_trap"
  [[ -z $trapped ]] || \builtin trap - INT
  __holdfast_end "$__holdfast_id"
  __holdfast_arm
  __holdfast_expect_interrupt
  # In a sourced file, `trap - INT` makes the signal fatal in bash 3. But bash 3 also abandons a
  # loop whose child was interrupted, so that is used instead.
  if [[ $trapped ]] && ((BASH_VERSINFO[0] < 4)); then
    for trapped in 1 2; do /bin/sh -c 'kill -INT $$'; done
  fi
  \builtin kill -INT "$$"
}

__holdfast_remove_early() {
  \builtin local at
  [[ ${PROMPT_COMMAND[*]-} == *"$__holdfast_early"* ]] || \builtin return 0
  for at in "${!PROMPT_COMMAND[@]}"; do
    \builtin printf -v "PROMPT_COMMAND[$at]" %s "${PROMPT_COMMAND[at]//"$__holdfast_early"}"
  done
}

__holdfast_go_back() {
  \builtin cd -- "$__holdfast_from"
  OLDPWD=$__holdfast_before __holdfast_from=
}

# Undoes what was changed just for the command, except the shell options.
__holdfast_undo() {
  \builtin set +aeu -E
  [[ -z $__holdfast_from ]] || __holdfast_go_back
  \builtin unset -f exit
  [[ -z $__holdfast_own_exit ]] || \builtin eval "$__holdfast_own_exit"
  __holdfast_read_trap ERR
  if [[ $__holdfast_trap == *__holdfast_failed* ]]; then
    \builtin trap - ERR
    [[ -z $__holdfast_own_trap ]] || \builtin eval "$__holdfast_own_trap"
  fi
  if [[ $__holdfast_own_pagers ]]; then
    __holdfast_restore_pagers
  elif [[ @PAGERS_ARE_CAT@ ]]; then
    \builtin unset @PAGERS@
  else
    __holdfast_unset_pagers
  fi
  # New prompt hooks may have set a DEBUG trap.
  if [[ ${PROMPT_COMMAND[*]} != "$__holdfast_hooks" ]] || \builtin declare -F __holdfast_traced >/dev/null; then
    __holdfast_remove_early
    \builtin unset __holdfast_direct
  fi
}

__holdfast_unset_pagers() {
  \builtin local name
  for name in @PAGERS@; do [[ ${!name-} != cat ]] || \builtin unset "$name"; done
}

__holdfast_end() {
  \builtin local stopped= cwd
  [[ -z $1 ]] || __holdfast_undo
  if \builtin kill -0 %%; then stopped=$(\builtin jobs -sp); fi
  cwd=${PWD-}
  if [[ $cwd == *[[:cntrl:]]* ]]; then cwd=; fi
  __holdfast_id= __holdfast_ended=$1
  __holdfast_mark "D;$__holdfast_status" "id=$1;stopped=${stopped//$'\n'/,};cwd=$cwd"
}

# The wrapper's last step. It returns the command's exit code, unless the user's -e would then end
# the shell.
__holdfast_leave() {
  __holdfast_set_options "${__holdfast_flags-}"
  [[ $- == *e* ]] || \builtin return "$__holdfast_status"
}

__holdfast_recover() {
  \builtin local status="$?"
  if [[ ${__holdfast_id-} ]]; then
    __holdfast_status=$status
    __holdfast_end "$__holdfast_id"
    __holdfast_set_options "${__holdfast_flags-}"
  fi
  __holdfast_remove_early
  \builtin eval "${__holdfast_restore-}"
  __holdfast_restore=
  \builtin return "$status"
}

__holdfast_typed() {
  \builtin trap - DEBUG
  \builtin local text
  text=$(HISTTIMEFORMAT= \builtin history 1)
  text=${text#*[0-9][ *] }
  text=${text:0:1024}
  text=${text//%/%25}
  text=${text//$'\n'/%0A}
  \builtin printf %s "${text//[[:cntrl:]]/ }" >&3
}

__holdfast_mark_prompt() {
  @REPORT_ENVIRONMENT@
  if [[ ${__holdfast_bound-} && ( -o emacs || -o vi ) ]]; then __holdfast_mark A keys=1; else __holdfast_mark A; fi
}

__holdfast_prompt() {
  \builtin local status="$?" flags
  if [[ ${__holdfast_id-}${__holdfast_restore-} ]]; then
    __holdfast_return "$status" && __holdfast_recover || __holdfast_recover
  fi
  flags=$-
  \builtin set +a
  if [[ -z ${__holdfast_ended-} ]]; then __holdfast_status=$status; __holdfast_end ''; fi
  __holdfast_ended=
  \builtin unset __holdfast_direct
  __holdfast_arm
  # A preexec hook reads the last history entry, so with one the trigger must stay in the history.
  [[ ${HISTIGNORE-} == *__holdfast* ]] || \builtin declare -F __holdfast_traced >/dev/null ||
    \builtin printf -v HISTIGNORE %s "${HISTIGNORE:+$HISTIGNORE:}"'*"$__holdfast"'
  __holdfast_mark_prompt
  [[ $flags != *a* ]] || \builtin set -a
}

# Runs in a subshell. If a DEBUG trap is set, it marks the prompt itself and prints /traced, which
# makes the caller's redirection fail and so skips __holdfast_prompt.
__holdfast_aside() {
  __holdfast_status=$?
  \builtin set +eu
  __holdfast_read_trap DEBUG
  if [[ $__holdfast_trap && -z $__holdfast_id$__holdfast_restore ]]; then
    __holdfast_end ''
    __holdfast_mark_prompt
    \builtin printf /traced >&3
  fi
  \builtin return "$__holdfast_status"
}

__holdfast_ask() {
  \builtin local holds=empty
  [[ ${PS2-} == *holdfast=@KEY@* ]] || holds=unmarked
  [[ $READLINE_LINE != *[![:space:][:cntrl:]]* ]] || holds=text
  __holdfast_mark L "text=$holds"
}

# The macro kills the current line and enters the trigger. It uses private key sequences, because
# the user may have rebound any other key.
__holdfast_bind() {
  \builtin local map lead
  \builtin local run='"\e[9741~\e[9742~\e[9743~ \\. \"$__holdfast\"\e[201~\e[9744~"'
  \builtin local ask='{ __holdfast_asked() { :; }; } 2>/dev/null <"/dev/null$({ __holdfast_ask; } >/dev/null 2>&1)"'
  for map in emacs vi-insert vi-command; do
    \builtin bind -m $map '"\e[9741~": beginning-of-line' '"\e[9742~": kill-line' \
      '"\e[9743~": bracketed-paste-begin' '"\e[9744~": accept-line'
    for lead in '' '\036'; do
      \builtin bind -m $map "\"$lead\\e[9732~\": $run"
      \builtin bind -m $map -x "\"$lead\\e[9731~\": $ask"
    done
  done
  __holdfast_bound=1
}

# Installs the hooks in PROMPT_COMMAND, PS0 and PS2.
# - A plain assignment to PROMPT_COMMAND leaves a high array index alone.
# - Getting a typed command's text needs a fork, so it is done only if the history grew. A trigger
# does not add to the history.
# - Unlike an assignment, `printf -v` does not abort the wrapper if the variable is read-only.
__holdfast_install() {
  __holdfast_seen=([0]=) __holdfast_empty=
  __holdfast_early=$'{ __holdfast_recover && \\builtin true; } 2>/dev/null\n'
  \builtin local mark="holdfast=@KEY@;by=$$" version="$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))"
  \builtin local count='${__holdfast_empty:$((__holdfast_count=${HISTCMD:-0})):0}'
  \builtin local aside='${__holdfast_direct-$({ __holdfast_aside; } 3>&1 >/dev/null)}'
  \builtin local hook='{ { __holdfast_prompt; } <"/dev/null'"$count$aside"'" || __holdfast_traced() { :; }; } 2>/dev/null'
  \builtin local text='status=$?;text=${__holdfast_seen[HISTCMD!=${__holdfast_count-0}]-$({ __holdfast_typed; } 3>&1 >/dev/null 2>&1)}'
  if [[ ${PROMPT_COMMAND[*]-} == *__holdfast_aside* ]]; then
    \builtin :
  elif ((version >= 501)); then
    \builtin printf -v 'PROMPT_COMMAND[9000]' %s "$hook"
  else
    \builtin printf -v PROMPT_COMMAND '%s\n%s' "$hook" "${PROMPT_COMMAND-}"
  fi
  # Without the prompt hook nothing would mark a typed command's end, so its start is not marked
  # either.
  [[ ${PROMPT_COMMAND[*]-} == *__holdfast_aside* ]] || \builtin return 0
  \builtin shopt -q promptvars || text=text=
  if [[ ${PS0-} != *"$mark;$text"* ]]; then
    \builtin local own="${PS0-}"
    # PS0 may contain the mark in the form that an older release's hooks wrote.
    \builtin printf -v PS0 %s "${own/'\e]133;C;'"$mark"*'\a'}\\e]133;C;$mark;$text\\a"
  fi
  [[ ${PS2-} == *"$mark"* ]] || \builtin printf -v PS2 %s "\\[\\e]133;P;$mark\\a\\]${PS2-}"
  if [[ -z ${__holdfast_bound-} && ( -o emacs || -o vi ) ]] && ((version >= 404)); then __holdfast_bind; fi
  __holdfast_installed=${PROMPT_COMMAND[*]}${PS0-}${PS2-}
}

__holdfast_arm() {
  __holdfast=@WRAPPER@
  [[ ${__holdfast_bound-} && ${__holdfast_installed-} == "${PROMPT_COMMAND[*]-}${PS0-}${PS2-}" ]] ||
    __holdfast_install
}

__holdfast_last_words() {
  [[ -z ${__holdfast_id-} ]] || __holdfast_undo
  @REPORT_ENVIRONMENT@
}

{
  __holdfast_bound=
  __holdfast_arm
  # A start-up file has made PROMPT_COMMAND read-only. This mark says that the start-up files have
  # finished.
  [[ ${PROMPT_COMMAND[*]-} == *__holdfast_aside* ]] || __holdfast_mark 'D;0'
  if @KEEPS_ENVIRONMENT@ && __holdfast_read_trap EXIT && [[ -z $__holdfast_trap ]]; then
    \builtin trap '{ __holdfast_last_words; } 2>/dev/null' EXIT
  fi
  [[ $__holdfast_loading != *a* ]] || \builtin set -a
} 2>/dev/null

# A start-up file may have exec'd this shell in place of the one that was to restore the
# environment.
\eval "${HOLDFAST_RESTORE-}"
