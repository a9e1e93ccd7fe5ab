# zsh's hooks. See ../dialects.ts for how they are used, and ../marks.ts for what they print.
# ../shell-files.ts fills in the @NAME@ placeholders and removes the comments.
#
# This file is read with zsh's default options and no aliases. Each function that needs those
# options sets them.

__holdfast_mark() {
  \builtin printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { \builtin return "$1"; }

# Reads the traps into __holdfast_traps without forking.
__holdfast_read_traps() {
  { \builtin trap; \builtin printf '\0'; } 1<>@SCRATCH@
  IFS= \builtin read -rd '' __holdfast_traps <@SCRATCH@
}

__holdfast_begin() {
  \builtin local name saved='\builtin setopt'
  for name in allexport clobber errexit errreturn glob pipefail unset verbose xtrace; do
    if [[ -o $name ]]; then saved+=" $name"; else saved+=" no$name"; fi
  done
  \builtin emulate -L zsh
  \builtin unsetopt localtraps allexport
  __holdfast_id=$1 __holdfast_options=$saved __holdfast_own_exit=${functions[exit]-}
  __holdfast_read_traps
  # The user's own ERR trap is left in place.
  [[ $__holdfast_traps == *ERR* ]] || \builtin trap '{ __holdfast_failed "$?"; } 2>/dev/null' ZERR
  function exit { { __holdfast_exit "$?" "$@"; } 2>/dev/null; \builtin exit "$__holdfast_exiting"; }
  @PAGERS_OFF@
  \builtin printf "$2" >/dev/tty
  __holdfast_mark C "id=$1"
  \builtin return "$__holdfast_status"
}

__holdfast_enter() {
  \builtin emulate -L zsh
  \builtin unsetopt autopushd
  \builtin local from=$PWD before=$OLDPWD
  \builtin cd -q -- "$1" || \builtin return
  __holdfast_from=$from __holdfast_before=$before
}

__holdfast_in_command() { [[ -n ${__holdfast_id-} && $ZSH_SUBSHELL == 0 ]]; }

__holdfast_failed() {
  if [[ -o errexit ]] && __holdfast_in_command; then __holdfast_abort "$1"; fi
}

__holdfast_exit() {
  __holdfast_exiting=${2-$1}
  __holdfast_in_command || \builtin return 0
  (\builtin exit "${2-$1}") && \builtin :
  __holdfast_abort "$?"
}

# Ends only the command: an interrupt skips the rest of it and returns to the prompt.
__holdfast_abort() {
  \builtin unsetopt localoptions localtraps errexit errreturn
  __holdfast_status=$1
  __holdfast_end "$__holdfast_id"
  __holdfast_read_traps
  if [[ $__holdfast_traps == *INT* ]]; then __holdfast_restore=$__holdfast_traps; fi
  \builtin trap - INT
  __holdfast_arm
  \builtin kill -INT "$$"
}

# Undoes what was changed just for the command, except the shell options.
__holdfast_undo() {
  \builtin emulate -L zsh
  \builtin unsetopt localtraps allexport autopushd
  if [[ -n $__holdfast_from ]]; then
    \builtin cd -q -- "$__holdfast_before"
    \builtin cd -q -- "$__holdfast_from"
    __holdfast_from=
  fi
  \builtin unfunction exit
  [[ -z $__holdfast_own_exit ]] || functions[exit]=$__holdfast_own_exit
  __holdfast_read_traps
  [[ $__holdfast_traps != *__holdfast_failed* ]] || \builtin trap - ZERR
  @PAGERS_BACK@
}

__holdfast_end() {
  \builtin emulate -L zsh
  \builtin unsetopt localtraps allexport
  [[ -z $1 ]] || __holdfast_undo
  \builtin local cwd=$PWD
  if [[ $cwd == *[[:cntrl:]]* ]]; then cwd=; fi
  __holdfast_id=
  __holdfast_mark "D;$__holdfast_status" "id=$1;stopped=${(kj:,:)jobstates[(R)suspended*]};cwd=$cwd"
}

__holdfast_precmd() {
  {
    __holdfast_status=$?
    \builtin unsetopt localoptions localtraps
    __holdfast_end "${__holdfast_id-}" && \builtin :
    \builtin eval "${__holdfast_restore-}"$'\n'"${__holdfast_options-}"
    __holdfast_restore= __holdfast_options=
    __holdfast_arm && __holdfast_mark_prompt
  } 2>/dev/null
}

__holdfast_mark_prompt() {
  \builtin emulate -L zsh
  \builtin unsetopt allexport
  \builtin local line
  # A line on the buffer stack, as after `print -z`, is not leftover input and must be kept.
  __holdfast_pushed=
  if IFS= \builtin read -rz line; then \builtin print -rz -- "$line"; __holdfast_pushed=1; fi
  @REPORT_ENVIRONMENT@
  if [[ -o zle ]] && __holdfast_bind; then __holdfast_mark A keys=1; else __holdfast_mark A; fi
}

__holdfast_preexec() {
  {
    \builtin emulate -L zsh
    \builtin local text=${${${1[1,1024]}//\%/%25}//$'\n'/%0A}
    if [[ -o histignorespace && $1 == ' '* ]]; then text=; fi
    __holdfast_mark C "text=${text//[[:cntrl:]]/ }"
  } 2>/dev/null
}

__holdfast_history() { { \builtin emulate -L zsh; [[ $1 != *'$__holdfast'* ]]; } 2>/dev/null; }

__holdfast_ask() {
  {
    \builtin emulate -L zsh
    \builtin local holds=empty
    [[ $CONTEXT == start && $BUFFER != *[^[:space:][:cntrl:]]* ]] || holds=text
    __holdfast_mark L "text=$holds"
  } 2>/dev/null
}

__holdfast_run() {
  {
    \builtin emulate -L zsh
    [[ $CONTEXT == start ]] || \builtin return 0
    if [[ -n $BUFFER && -n $__holdfast_pushed ]]; then
      \builtin zle .push-line
    elif [[ -n $BUFFER ]]; then
      \builtin zle .kill-buffer
    fi
    BUFFER=' \eval "$(<"$__holdfast")"' POSTDISPLAY=
    \builtin zle .accept-line
  } 2>/dev/null
}

# Runs at every prompt, because plugins can create and reset keymaps at any time.
__holdfast_bind() {
  \builtin local map
  \builtin zle -N __holdfast_ask && \builtin zle -N __holdfast_run || \builtin return
  for map in emacs viins vicmd main; do
    \builtin bindkey -M $map '^[[9731~' __holdfast_ask '^^^[[9731~' __holdfast_ask \
      '^[[9732~' __holdfast_run '^^^[[9732~' __holdfast_run
  done
}

__holdfast_arm() {
  \builtin emulate -L zsh
  \builtin unsetopt allexport
  __holdfast=@WRAPPER@
  \builtin local mark=$'\e]133;P;'"holdfast=@KEY@;by=$$"$'\a'
  precmd_functions=(${precmd_functions:#__holdfast_precmd} __holdfast_precmd)
  preexec_functions=(${preexec_functions:#__holdfast_preexec} __holdfast_preexec)
  zshaddhistory_functions=(${zshaddhistory_functions:#__holdfast_history} __holdfast_history)
  [[ $PS2 == *"$mark"* || ${(t)PS2} == *readonly* ]] || PS2="%{$mark%}$PS2"
}

__holdfast_arm

# A start-up file may have exec'd this shell in place of the one that was to restore the
# environment.
\eval "${HOLDFAST_RESTORE-}"
