# A plain POSIX shell has no hooks, so its marks are in its prompts.
# See ../dialects.ts for its use, and ../marks.ts for what it prints.
# The words between @ signs are filled in by ../shell-files.ts.

__holdfast_mark() {
  \command printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { return "$1"; }

__holdfast_begin() {
  __holdfast_id=$1
  \command printf "$2" >/dev/tty
  __holdfast_mark C "id=$1"
  return "$__holdfast_status"
}

__holdfast_end() {
  __holdfast_id= __holdfast_stopped= __holdfast_cwd=${PWD-}
  if \command kill -0 %%; then
    \command jobs >|@SCRATCH@
    while IFS=' 	' \command read -r __holdfast_job __holdfast_line; do
      case $__holdfast_line in
        Stopped* | ?\ Stopped*) __holdfast_stopped=$__holdfast_stopped$__holdfast_job, ;;
      esac
    done <@SCRATCH@
  fi
  case $__holdfast_cwd in *[[:cntrl:]]*) __holdfast_cwd= ;; esac
  __holdfast_mark "D;$__holdfast_status" "id=$1;stopped=$__holdfast_stopped;cwd=$__holdfast_cwd"
  # The prompt goes to the shell's stderr, wherever that now leads.
  __holdfast_mark A
}

__holdfast_arm() {
  __holdfast=@WRAPPER@
  # A shell that inherits the prompts marks them with its own pid.
  __holdfast_signed='holdfast=@KEY@;by=$$'
  case ${PS1-} in *"$__holdfast_signed"*) ;; *)
    \command eval 'PS1=$__holdfast_osc"D;\$?;$__holdfast_signed;id=\${__holdfast_id-}$__holdfast_bel${__holdfast_osc}A;$__holdfast_signed$__holdfast_bel${PS1-}"'
  esac
  case ${PS2-} in *"$__holdfast_signed"*) ;; *)
    \command eval 'PS2="${__holdfast_osc}P;$__holdfast_signed$__holdfast_bel${PS2-}"'
  esac
}

[ "${__holdfast_osc-}" ] || __holdfast_osc=$(\command printf '\033]133;') __holdfast_bel=$(\command printf '\a')
__holdfast_arm
