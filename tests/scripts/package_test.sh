#!/bin/bash
# make install, uninstall and deb, from a copy of the tree that is gone before anything is used.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
chmod 755 "$work"
mkdir "$work/checkout"
cp -a Makefile README.md LICENSE analyze collect doc format rules tests tools "$work/checkout"
# With the objects, so that nothing has to be compiled again.
mkdir "$work/checkout/build"
find "$BUILD" -mindepth 1 -maxdepth 1 ! -name sanitized ! -name lint ! -name fuzz ! -name tests \
    -exec cp -a -t "$work/checkout/build" {} +
cd "$work"

in_checkout() {
    make -sC checkout -j"$(nproc)" "$@"
}

echo "uninstall removes all that install made, also under a name with a blank"
in_checkout install DESTDIR="$work/a stage" PREFIX=/opt/x
test -x "a stage/opt/x/bin/rec"
in_checkout uninstall DESTDIR="$work/a stage" PREFIX=/opt/x
test -z "$(find "a stage" ! -type d)"

echo "SoX's rec is neither replaced, removed nor hidden in silence"
install -D /bin/true sox/bin/rec
in_checkout install PREFIX="$work/sox" 2>refusal && false
grep -q 'REC=recana-rec' refusal
in_checkout uninstall PREFIX="$work/sox"
in_checkout install PREFIX="$work/sox" REC=recana-rec
cmp /bin/true sox/bin/rec
sox/bin/recana-rec --version
PATH=$work/sox/bin:$PATH in_checkout install PREFIX="$work/prefix" 2>note
grep -q "sox/bin/rec is another program" note

roots=(prefix)
if command -v dpkg-shlibdeps >/dev/null; then
    echo "the package names its libraries and its conflict"
    in_checkout deb
    dpkg-deb --field checkout/build/recana_*.deb >control
    grep -q '^Depends:.*libsqlite3' control
    grep -qx 'Conflicts: sox' control
    dpkg-deb --extract checkout/build/recana_*.deb package
    roots+=(package/usr)
fi

has_exact=$(find checkout/build -path '*/libexec/*' -print -quit)
rm -rf checkout

for root in "${roots[@]}"; do
    echo "$root works without the checkout"
    "$root/bin/rec" -q --overwrite -- "$root/bin/synprog" -t 0.05 integer library
    "$root/bin/ana" exp.db --acct synprog.acct >verdict
    grep -q plugin_work verdict
    if [[ $has_exact ]]; then
        "$root/bin/rec" -q --overwrite --exact -- true
        "$root/bin/ana" exp.db --functions | grep instructions >/dev/null
    fi
    echo '#include <recana.h>' | cc -I"$root/include" -fsyntax-only -x c -
    test -n "$(ls "$root/share/recana/rules")"
done

PATH=$work/prefix/bin:$PATH
# shellcheck source=tools/package/completion.bash
source prefix/share/bash-completion/completions/rec

# Prints what is offered for the last of these words.
offers() {
    local COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMPREPLY=()
    "$(complete -p "$1" | awk '{ print $(NF - 1) }')" "$1" "${*: -1}" "${*: -2:1}" || true
    echo "${COMPREPLY[*]}"
}

echo "completion and the man pages know every option of --help"
for program in rec ana; do
    offered=" $(offers "$program" --) "
    for option in $("$program" --help | sed -nE 's/^ {1,8}(-., )?(--[a-z-]+).*/\2/p'); do
        [[ $offered == *" $option "* ]]
        grep -qF -- "${option//-/\\-}" "prefix/share/man/man1/$program.1"
    done
done
test "$(offers ana exp.db --format j)" = json
test "$(offers ana exp.db --export = fire)" = firefox
test "$(offers rec -e page-f)" = page-faults
test "$(offers rec synpr)" = synprog
