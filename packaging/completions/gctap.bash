# Completion of gctap for bash. Commands, flags and plugins come from the gctap that is being typed.
# shellcheck shell=bash

# Prints the words that may come next, or returns 1 where a file comes, 2 for a folder and 3 for a command.
_gctap_words() {
  local gctap=$1 word=$2 previous=$3 help
  shift 3
  case "$*: $previous" in
    *': -c' | *': --config' | *': --html' | *': --record' | *': --baseline' | *': --keep') return 1 ;;
    *': -o' | *': --output' | *': --dir') return 2 ;;
    *': -t' | *': --tracers')
      [[ $word != */* ]] || return 1
      "$gctap" plugins list | awk -v before="${word%"${word##*,}"}" '{ print before $1 }'
      return
      ;;
    'plugins check: -s' | 'plugins check: --set' | *': --duration' | *': --from' | *': --to') return ;;
    *': --runs' | *': --try' | *': --max-stopped' | *': --max-pause') return ;;
    *': -s' | *': --set')
      if [[ $word == *.* ]]; then
        "$gctap" plugins show -- "${word%%.*}" | awk -v name="${word%%.*}" '/^  [a-z]/ { print name "." $1 "=" }'
      else
        "$gctap" plugins list | awk '{ print $1 "." }'
      fi
      return
      ;;
  esac
  help=$("$gctap" "$@" --help)
  if [[ $previous == --@(format|only|lang) ]]; then
    sed -n "s/^ *$previous [^{]*{\([^}]*\)}.*/\1/p" <<<"$help" | tr , '\n'
  elif [[ $word == -* ]]; then
    grep -E '^ {1,10}-' <<<"$help" | sed 's/^ *\(-., *\)\?//' | grep -oE '^--[a-z-]+'
  else
    case $* in
      '' | plugins | config) sed -n '/^subcommands:/I,/^$/s/^  \([a-z]\+\).*/\1/p' <<<"$help" ;;
      'plugins show') "$gctap" plugins list | awk '{ print $1 }' ;;
      attach | top) pgrep -x "java|dotnet" || true ;;
      run | tune) return 3 ;;
      replay | heap | compare | *' check') return 1 ;;
    esac
  fi
}

_gctap() {
  local word=$2 previous=$3 at words command=()
  for ((at = 2; at < COMP_CWORD; at++)); do
    [[ ${COMP_WORDS[1]} == @(run|tune) && ${COMP_WORDS[at]} == -- ]] || continue
    if declare -F _command_offset >/dev/null; then
      _command_offset $((at + 1))
    elif ((at + 1 == COMP_CWORD)); then
      mapfile -t COMPREPLY < <(compgen -c -- "$word")
    else
      compopt -o default
    fi
    return
  done
  # bash splits --format=json at the equals sign.
  [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
  ((COMP_CWORD < 2)) || command=("${COMP_WORDS[1]}")
  [[ $COMP_CWORD -lt 3 || ${command[0]} != @(plugins|config) ]] || command+=("${COMP_WORDS[2]}")

  COMPREPLY=()
  words=$(_gctap_words "${1/#\~/$HOME}" "$word" "$previous" "${command[@]}" 2>/dev/null)
  case $? in
    1) compopt -o default ;;
    2) compopt -o dirnames ;;
    3) mapfile -t COMPREPLY < <(compgen -c -- "$word") ;;
    *)
      # Not compgen -W, which would expand what a file in the plugin folder is named.
      while read -r at; do [[ -z $at || $at != "$word"* ]] || COMPREPLY+=("$at"); done <<<"$words"
      [[ ${COMPREPLY[0]-} != *[.=] ]] || compopt -o nospace
      ;;
  esac
}

complete -F _gctap gctap
