// The scripts that `holdfast completion` prints. They know no commands: on each Tab they send the words
// so far to `holdfast completion --reply`, so they never go stale.
//
// The words go on stdin, each ended by a NUL, since they may include a token. The reply's first line
// is `words`, `files` or `directories`. Each further line is a word, a tab and a description.

const BASH = `# bash completion for holdfast
_holdfast() {
  local line=\${COMP_LINE:0:COMP_POINT} words=() at word kind
  COMPREPLY=()
  # bash splits words at = and :, so join the pieces that no blank separates.
  for ((at = 0; at <= COMP_CWORD; at++)); do
    word=\${COMP_WORDS[at]-}
    if ((at == COMP_CWORD)); then word=\${line#"\${line%%[![:space:]]*}"}; fi
    if ((at == 0)) || [[ $line == [[:space:]]* ]]; then
      words+=("$word")
    else
      words[\${#words[@]} - 1]+=$word
    fi
    line=\${line#*"$word"}
  done
  # Readline replaces only the part of the word that is in $2.
  local current=\${words[\${#words[@]} - 1]} program=\${words[0]}
  local kept=\${current%"$2"}
  type -P -- "$program" >/dev/null || program=holdfast
  {
    read -r kind || return 0
    while IFS=$'\\t' read -r word _; do COMPREPLY+=("\${word#"$kept"}"); done
  } < <(printf '%s\\0' "\${words[@]:1}" | "$program" completion --reply 2>/dev/null)
  case $kind in
    files) compopt -o default 2>/dev/null ;;
    directories) compopt -o dirnames 2>/dev/null ;;
  esac
  return 0
}
complete -F _holdfast holdfast
`;

const ZSH = `#compdef holdfast
_holdfast() {
  local program=$words[1] line
  local -a lines described
  whence -p -- "$program" >/dev/null || program=holdfast
  lines=("\${(@f)$(printf '%s\\0' "\${(@Q)words[2,CURRENT-1]}" "$PREFIX" | "$program" completion --reply 2>/dev/null)}")
  case $lines[1] in
    files) compset -P '--[^=]#='; _files ;;
    directories) compset -P '--[^=]#='; _files -/ ;;
    words)
      for line in "\${(@)lines[2,-1]}"; do
        described+=("\${\${line%%$'\\t'*}//:/\\\\:}:\${line#*$'\\t'}")
      done
      _describe holdfast described
      ;;
  esac
}
if [[ $funcstack[1] == _holdfast ]]; then
  _holdfast "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _holdfast holdfast
fi
`;

const FISH = `# fish completion for holdfast
function __holdfast_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l program $words[1]
    set -e words[1]
    command -q -- $program; or set program holdfast
    set -l lines (printf '%s\\0' $words "$current" | $program completion --reply 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$current"; or echo)
    set -l path (string replace -r -- '^--[^=]*=' '' "$current")
    switch "$lines[1]"
        case files
            printf '%s\\n' "$option"(__fish_complete_path "$path")
        case directories
            printf '%s\\n' "$option"(__fish_complete_directories "$path")
        case words
            set -e lines[1]
            string join \\n -- $lines
    end
end
complete -c holdfast -e
complete -c holdfast -f -a '(__holdfast_complete)'
`;

export const SCRIPTS = new Map(Object.entries({ bash: BASH, zsh: ZSH, fish: FISH }));
