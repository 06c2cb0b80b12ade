# Bash completion for rec and ana. The options and their arguments are read from --help.

# Prints a line "OPTION ARGUMENT" for each spelling of each option.
_recana_options() {
    "$1" --help 2>/dev/null | sed -nE '
        s/^ {1,8}(-[^ ]+( [^ ]+)*).*/\1/; T
        s/(--[^ =]+)=/\1 /
        s/^(-.), (--[^ ]+)(.*)/\1\3\n\2\3/
        p'
}

_recana_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$2")
}

# Completes an option or its argument; fails at any other word. Files are left to readline.
_recana_option() {
    local program=$1 word=$2 previous=$3 options argument
    # Bash splits --name=value at the sign.
    [[ $word == = ]] && word=
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    options=$(_recana_options "$program")
    argument=$(awk -v name="$previous" '$1 == name { print $2 }' <<<"$options")

    case $argument in
    '') [[ $word == -* ]] && _recana_offer "$(grep -o '^--[^ ]*' <<<"$options" | uniq)" "$word" ;;
    [[:lower:]]*) _recana_offer "${argument//|/ }" "$word" ;;
    PID*) _recana_offer "$(cd /proc && echo [0-9]*)" "$word" ;;
    EVENT*) _recana_offer "$("$program" --list-events | awk '/^  [^ ]/ { print $1 }')" "$word" ;;
    esac
}

_recana_rec() {
    local i
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            declare -F _command_offset >/dev/null && _command_offset $((i + 1))
            return
        fi
    done
    _recana_option "$@" || mapfile -t COMPREPLY < <(compgen -c -- "$2")
}

complete -o default -F _recana_rec rec
complete -o default -F _recana_option ana
