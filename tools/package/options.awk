# Usage: PROGRAM --help | awk -f options.awk - PAGE.1
# Prints the man page with the options of --help between its lines `.\" options` and `.\" end`.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return (text ~ /^[.']/ ? "\\&" : "") text
}

NR == FNR {
    if (/^[A-Z].*:$/) {
        heading = ".SS " substr($0, 1, length($0) - 1) "\n"
        in_option = 0
    } else if (/^ +-/ && !/^          /) {
        sub(/^ +/, "")
        gap = match($0, /  +/) ? RSTART : length($0) + 1
        help = substr($0, gap)
        sub(/^ +/, "", help)
        options = options heading ".TP\n\\fB" roff(substr($0, 1, gap - 1)) "\\fR\n"
        options = options (help == "" ? "" : roff(help) "\n")
        heading = ""
        in_option = 1
    } else if (in_option && sub(/^     +/, "")) {
        options = options roff($0) "\n"
    } else {
        in_option = 0
    }
    next
}

/^\.\\" end/ { skipping = 0 }
!skipping { print }
/^\.\\" options/ { printf "%s", options; skipping = 1 }
