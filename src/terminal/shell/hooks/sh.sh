# The hooks for a plain POSIX shell. It has no hook mechanism, so its prompts print the marks. See
# ../dialects.ts for how they are used, and ../marks.ts for what they print. ../shell-files.ts fills
# in the @NAME@ placeholders and removes the comments.

__holdfast_mark() {
  \command printf '\033]133;%s;holdfast=@KEY@;by=%s;%s\a' "$1" "$$" "${2-}" >/dev/tty
}

__holdfast_return() { return "$1"; }

__holdfast_set_options() {
  \command set +aefuvxC
  \command set +o pipefail
  case $1 in *,*) \command set -o pipefail ;; esac
  for __holdfast_flag in a e f u v C x; do
    case $1 in *$__holdfast_flag*) \command set "-$__holdfast_flag" ;; esac
  done
}

__holdfast_begin() {
  if [ "${__holdfast_id-}" ]; then
    # An interrupt skipped the end of the previous wrapper.
    [ "$PWD" = "${__holdfast_entered-}" ] || __holdfast_from=
    __holdfast_go_back
  else
    __holdfast_options=$__holdfast_flags
    if \command set -o >|@SCRATCH@; then
      while IFS=' 	' \command read -r __holdfast_job __holdfast_line; do
        [ "$__holdfast_job $__holdfast_line" != 'pipefail on' ] || __holdfast_options=$__holdfast_flags,
      done <@SCRATCH@
    fi
  fi
  __holdfast_id=$1
  \command printf "$2" >/dev/tty
  __holdfast_mark C "id=$1"
  __holdfast_set_options "$__holdfast_options"
  \command set +e
  return "$__holdfast_status"
}

__holdfast_enter() {
  set -- "$1" "$PWD" "${OLDPWD-$PWD}"
  \command cd -- "$1" || return
  __holdfast_from=$2 __holdfast_before=$3 __holdfast_entered=$PWD
}

__holdfast_go_back() {
  [ "${__holdfast_from-}" ] || return 0
  \command cd -- "$__holdfast_from"
  OLDPWD=$__holdfast_before __holdfast_from=
}

# The wrapper's last step. It returns the command's exit code, unless the user's -e would then end
# the shell.
__holdfast_leave() {
  __holdfast_set_options "${__holdfast_options-}"
  case $- in *e*) ;; *) return "$__holdfast_status" ;; esac
}

__holdfast_report() {
  @REPORT_ENVIRONMENT@
  return 0
}

__holdfast_end() {
  __holdfast_go_back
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
  __holdfast_report
  # The prompt's own mark goes to the shell's stderr, which the command may have redirected.
  __holdfast_mark A
}

__holdfast_arm() {
  __holdfast=@WRAPPER@
  # A shell that inherits the prompts marks them with its own pid.
  __holdfast_signed='holdfast=@KEY@;by=$$'
  case ${PS1-} in *"$__holdfast_signed"*) ;; *)
    if @KEEPS_ENVIRONMENT@; then \command eval 'PS1="\$({ __holdfast_report; } 2>/dev/null)${PS1-}"'; fi
    \command eval 'PS1=$__holdfast_hide$__holdfast_osc"D;\$?;$__holdfast_signed;id=\${__holdfast_id-}$__holdfast_bel${__holdfast_osc}A;$__holdfast_signed$__holdfast_bel$__holdfast_show${PS1-}"'
  esac
  case ${PS2-} in *"$__holdfast_signed"*) ;; *)
    \command eval 'PS2="$__holdfast_hide${__holdfast_osc}P;$__holdfast_signed$__holdfast_bel$__holdfast_show${PS2-}"'
  esac
}

[ "${__holdfast_osc-}" ] || __holdfast_osc=$(\command printf '\033]133;') __holdfast_bel=$(\command printf '\a')
# If sh is bash, its line editor would count the marks as text and wrap them at the end of the line.
__holdfast_hide=${BASH_VERSION:+'\['} __holdfast_show=${BASH_VERSION:+'\]'}
__holdfast_arm
if @KEEPS_ENVIRONMENT@ && \command trap >|@SCRATCH@ && ! \command -p grep -q EXIT @SCRATCH@; then
  \command trap '{ __holdfast_go_back; __holdfast_report; } 2>/dev/null' EXIT
fi

# A start-up file may have exec'd this shell in place of the one that was to restore the
# environment.
\eval "${HOLDFAST_RESTORE-}"
