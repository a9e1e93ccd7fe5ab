# bash's hooks. See ../dialects.ts for their use, and ../marks.ts for what they print.
# The words between @ signs are filled in by ../shell-files.ts.

__holdfast_mark() {
  \builtin printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { \builtin return "$1"; }

# Reads a trap with no fork.
__holdfast_read_trap() {
  { \builtin trap -p "$1"; \builtin printf '\0'; } 1<>@SCRATCH@
  IFS= \builtin read -rd '' __holdfast_trap <@SCRATCH@
}

# Puts the user's own ERR trap, which `trap -p` gave as the third word, between two parts of ours.
__holdfast_wrap_trap() {
  \builtin trap -- '{ __holdfast_failure=$?; __holdfast_return $__holdfast_failure && \builtin :; } 2>/dev/null
'"${3-}"'
{ __holdfast_failed; } 2>/dev/null' ERR
}

__holdfast_begin() {
  __holdfast_id=$1 __holdfast_pid=$$ __holdfast_ended=
  __holdfast_read_trap ERR
  [[ $__holdfast_trap == *__holdfast_failed* ]] || \builtin eval "__holdfast_wrap_trap $__holdfast_trap"
  [[ -o posix ]] || \builtin eval 'function exit { { __holdfast_exit "$?" "$@"; } 2>/dev/null; \builtin exit "$__holdfast_exiting"; }'
  \builtin export -nf exit
  @PAGERS_OFF@
  \builtin printf "$2" >/dev/tty
  __holdfast_mark C "id=$1"
  \builtin return "$__holdfast_status"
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

# An interrupt drops the rest of the command, and returns to the prompt.
__holdfast_abort() {
  \builtin set +eu
  __holdfast_status=$1
  __holdfast_read_trap INT
  __holdfast_restore=$__holdfast_trap
  \builtin trap - INT
  __holdfast_end "$__holdfast_id"
  __holdfast_arm
  \builtin kill -INT "$$"
}

__holdfast_end() {
  \builtin local stopped= cwd="${PWD-}"
  if \builtin kill -0 %%; then stopped=$(\builtin jobs -sp); fi
  if [[ $cwd == *[[:cntrl:]]* ]]; then cwd=; fi
  if [[ $1 ]]; then
    \builtin set +eu
    \builtin unset -f exit
    [[ ${__holdfast_flags-} == *E* ]] || \builtin set +E
    @PAGERS_BACK@
  fi
  __holdfast_id= __holdfast_ended=$1
  __holdfast_mark "D;$__holdfast_status" "id=$1;stopped=${stopped//$'\n'/,};cwd=$cwd"
}

__holdfast_typed() {
  \builtin local text
  text=$(HISTTIMEFORMAT= \builtin history 1)
  text=${text#*[0-9][ *] }
  text=${text:0:1024}
  text=${text//%/%25}
  text=${text//$'\n'/%0A}
  \builtin printf %s "${text//[[:cntrl:]]/ }"
}

__holdfast_prompt() {
  __holdfast_status=$?
  [[ ${__holdfast_ended-} ]] || __holdfast_end "${__holdfast_id-}"
  \builtin eval "${__holdfast_restore-}"
  __holdfast_restore= __holdfast_ended=
  __holdfast_seen=([${HISTCMD:-0}]=)
  __holdfast_arm
  __holdfast_mark A
}

# - A plain assignment to PROMPT_COMMAND leaves a high index alone.
# - A typed command's text takes a fork, so it is got only if the history grew. For a trigger it does not.
# - Unlike an assignment, `printf -v` does not end the wrapper if the variable is read-only.
__holdfast_arm() {
  __holdfast=@WRAPPER@
  \builtin local hook='{ __holdfast_prompt && \builtin :; } 2>/dev/null' mark="holdfast=@KEY@;by=$$"
  \builtin local text='${__holdfast_seen[HISTCMD]-$({ __holdfast_typed; } 2>/dev/null)}'
  if [[ ${BASH_VERSINFO[0]}${BASH_VERSINFO[1]} -ge 51 ]]; then
    \builtin printf -v 'PROMPT_COMMAND[9000]' %s "$hook"
  elif [[ ${PROMPT_COMMAND-} != *"$hook"* ]]; then
    \builtin printf -v PROMPT_COMMAND '%s\n%s' "$hook" "${PROMPT_COMMAND-}"
  fi
  \builtin shopt -q promptvars || text=
  [[ ${PS0-} == *"$mark"* ]] || \builtin printf -v PS0 %s "${PS0-}\\e]133;C;$mark;text=$text\\a"
  [[ ${PS2-} == *"$mark"* ]] || \builtin printf -v PS2 %s "\\[\\e]133;P;$mark\\a\\]${PS2-}"
  [[ ${HISTIGNORE-} == *__holdfast* ]] ||
    \builtin printf -v HISTIGNORE %s "${HISTIGNORE:+$HISTIGNORE:}"'*"$__holdfast"'
}

__holdfast_arm
