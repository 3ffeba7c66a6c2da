# shellcheck shell=bash
# Bash completion for cutriage. Commands and options come from --help, so they fit whichever release is installed.

_cutriage_commands() {
    "$1" --help 2>/dev/null | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'
}

# Prints "OPTION" for a flag and "OPTION VALUE" for an option that takes one.
_cutriage_options() {
    "$1" "$2" --help 2>/dev/null | sed -nE 's/^  (-[a-z], )?(--[a-z-]+( [A-Z]+\b)?).*/\2/p'
    echo --help
}

_cutriage_offer() {
    local current=$1
    shift
    mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_cutriage_paths() {
    compopt -o filenames 2>/dev/null
    _cutriage_offer "$@"
}

# The place of the job's first word in `cutriage run`, which may be the word being typed.
_cutriage_job_start() {
    local options=$1 i
    for ((i = 2; i < COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --) echo $((i + 1)) && return ;;
        =) ((i++)) ;;
        -*) [[ $options == *"${COMP_WORDS[i]} "* && ${COMP_WORDS[i + 1]} != = ]] && ((i++)) ;;
        *) echo "$i" && return ;;
        esac
    done
    [[ $i == "$COMP_CWORD" && ${COMP_WORDS[i]} != [-=]* ]] && echo "$i"
}

_cutriage() {
    local program=${COMP_WORDS[0]/#\~/$HOME} command=${COMP_WORDS[1]}
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} options start
    COMPREPLY=()
    if ((COMP_CWORD == 1)) || [[ $command == help ]]; then
        _cutriage_offer "$current" -W "$(_cutriage_commands "$program") --help --library --version"
        return
    fi
    options=$(_cutriage_options "$program" "$command")
    [[ $previous == -o ]] && previous=--output

    if [[ $command == run ]] && start=$(_cutriage_job_start "$options"); then
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        elif ((start == COMP_CWORD)); then
            _cutriage_paths "$current" -c
        else
            _cutriage_paths "$current" -f
        fi
    elif [[ $previous == --* && $options == *"$previous "* ]]; then
        case $options in
        *"$previous DIR"*) _cutriage_paths "$current" -d ;;
        *"$previous FILE"*) _cutriage_paths "$current" -f ;;
        esac
    elif [[ $current == -* ]]; then
        _cutriage_offer "$current" -W "$(cut -d ' ' -f 1 <<<"$options")"
    elif [[ $command == explain ]]; then
        _cutriage_offer "$current" -W "$("$program" explain --list 2>/dev/null | sed -nE 's/^[a-z-]+ +([a-z-]+) .*/\1/p')"
    elif [[ $command != doctor ]]; then
        _cutriage_paths "$current" -f
    fi
}

complete -F _cutriage cutriage
