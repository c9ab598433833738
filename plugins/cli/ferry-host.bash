# SPDX-License-Identifier: MIT
# shellcheck shell=bash
#
# Completes commands, options, plugins and hooks for ferry-host.

# Adds the lines of standard input that begin with $1. They are never expanded.
_ferry_host_offer () {
  local line _
  while read -r line _; do
    [[ $line == "$1"* ]] && COMPREPLY+=("$line")
  done
  return 0
}

_ferry_host () {
  local program=$1 current=$2 previous=$3
  local -a directories=() words=()
  local i option
  COMPREPLY=()

  # Bash splits --option=value into three words.
  for ((i = 1; i < COMP_CWORD; i++)); do
    option=${COMP_WORDS[i]}
    case $option in
      -p | --plugin-dir | -t | --timeout | -i | --isolate | -l | --language)
        [[ ${COMP_WORDS[i + 1]} == = ]] && ((i++))
        ((++i >= COMP_CWORD)) && previous=$option
        [[ $option == -p || $option == --plugin-dir ]] && directories+=(-p "${COMP_WORDS[i]/#\~/$HOME}")
        ;;
      -*) ;;
      *) words+=("${option/#\~/$HOME}") ;;
    esac
  done

  case $previous in
    -t | --timeout) return ;;
    -i | --isolate)
      _ferry_host_offer "${current#=}" < <(printf '%s\n' none process sandbox)
      return
      ;;
    -l | --language)
      _ferry_host_offer "${current#=}" < <(printf '%s\n' c js python vala)
      return
      ;;
    -p | --plugin-dir)
      compopt -o dirnames 2>/dev/null
      return 0
      ;;
  esac

  if [[ $current == -* ]]; then
    _ferry_host_offer "$current" < <(printf '%s\n' --grant --help --isolate --language --plugin-dir --stats --timeout --version)
    return
  fi

  case ${#words[@]}:${words[0]-} in
    1:help) _ferry_host_offer "$current" < <(printf '%s\n' call describe emit interactive list new) ;;
    *:emit | *:list | *:new | *:help) return ;;
    0:)
      _ferry_host_offer "$current" < <(printf '%s\n' call describe emit help interactive list new)
      ;&
    1:call | 1:describe | *:interactive)
      _ferry_host_offer "$current" < <("$program" "${directories[@]}" list 2>/dev/null)
      compopt -o default 2>/dev/null
      ;;
    2:call | 1:*)
      # This loads the plugin that the command line already names.
      _ferry_host_offer "$current" < <("$program" "${directories[@]}" describe "${words[-1]}" 2>/dev/null | sed '1,/^Hook /d')
      ;;
  esac
  return 0
}

complete -F _ferry_host ferry-host
