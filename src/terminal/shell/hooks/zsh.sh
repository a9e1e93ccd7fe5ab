# zsh's hooks. See ../dialects.ts for their use, and ../marks.ts for what they print.
# The words between @ signs are filled in by ../shell-files.ts.

__holdfast_mark() {
  \builtin printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { \builtin return "$1"; }

# Reads the traps with no fork.
__holdfast_read_traps() {
  { \builtin trap; \builtin printf '\0'; } 1<>@SCRATCH@
  IFS= \builtin read -rd '' __holdfast_traps <@SCRATCH@
}

__holdfast_begin() {
  \builtin unsetopt localtraps
  __holdfast_id=$1
  __holdfast_read_traps
  # A trap of the user's own is left in place.
  [[ $__holdfast_traps == *ERR* ]] || \builtin trap '{ __holdfast_failed "$?"; } 2>/dev/null' ZERR
  function exit { { __holdfast_exit "$?" "$@"; } 2>/dev/null; \builtin exit "$__holdfast_exiting"; }
  @PAGERS_OFF@
  \builtin printf "$2" >/dev/tty
  __holdfast_mark C "id=$1"
  \builtin return "$__holdfast_status"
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

# An interrupt drops the rest of the command, and returns to the prompt.
__holdfast_abort() {
  \builtin unsetopt localoptions localtraps errexit
  __holdfast_status=$1
  __holdfast_read_traps
  if [[ $__holdfast_traps == *INT* ]]; then __holdfast_restore=$__holdfast_traps; fi
  \builtin trap - INT
  __holdfast_end "$__holdfast_id"
  __holdfast_arm
  \builtin kill -INT "$$"
}

__holdfast_end() {
  if [[ -n $1 ]]; then
    \builtin unsetopt localoptions errexit errreturn nounset
    \builtin unfunction exit
    @PAGERS_BACK@
  fi
  __holdfast_id=
  __holdfast_mark_end "$1"
}

__holdfast_mark_end() {
  \builtin emulate -L zsh
  \builtin local cwd=$PWD
  if [[ $cwd == *[[:cntrl:]]* ]]; then cwd=; fi
  __holdfast_mark "D;$__holdfast_status" "id=$1;stopped=${(kj:,:)jobstates[(R)suspended*]};cwd=$cwd"
}

__holdfast_precmd() {
  {
    __holdfast_status=$?
    __holdfast_end "${__holdfast_id-}"
    \builtin eval "${__holdfast_restore-}"
    __holdfast_restore=
    __holdfast_arm
    __holdfast_mark A
  } 2>/dev/null
}

__holdfast_preexec() {
  {
    \builtin emulate -L zsh
    \builtin local text=${${${1[1,1024]}//\%/%25}//$'\n'/%0A}
    if [[ -o histignorespace && $1 == ' '* ]]; then text=; fi
    __holdfast_mark C "text=${text//[[:cntrl:]]/ }"
  } 2>/dev/null
}

__holdfast_history() { { [[ $1 != *'$__holdfast'* ]]; } 2>/dev/null; }

__holdfast_arm() {
  \builtin emulate -L zsh
  __holdfast=@WRAPPER@
  \builtin local mark=$'\e]133;P;'"holdfast=@KEY@;by=$$"$'\a'
  precmd_functions=(${precmd_functions:#__holdfast_precmd} __holdfast_precmd)
  preexec_functions=(${preexec_functions:#__holdfast_preexec} __holdfast_preexec)
  zshaddhistory_functions=(${zshaddhistory_functions:#__holdfast_history} __holdfast_history)
  [[ $PS2 == *"$mark"* ]] || PS2="%{$mark%}$PS2"
}

__holdfast_arm
