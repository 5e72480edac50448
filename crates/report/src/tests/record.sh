#!/bin/sh
# Records run.json and check.json with the `shakedown` on PATH.
# shellcheck disable=SC2016 # Shakedown expands ${{ }}, and the shell must not.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# `scenario NAME TITLE KEYS`
scenario() {
  printf 'version: 1\ntitle: %s\ncluster: none\nvars: {word: calm}\nfaults: [setting: {word: storm}]\n%s\n' "$2" "$3" >"guards/$1.yaml"
}
mkdir guards
scenario matches 'A step that fails under the fault' 'steps: ["test ${{ word }} = calm"]'
scenario differs 'A step that was fixed after its snapshot' 'steps: ["test ${{ word }} = calm"]'
scenario regresses 'A build that breaks its help' 'matrix: [{crane: 0.21.3}]
steps: [sh: "test ${{ word }} = calm || crane help"]'
shakedown run --dir guards || [ $? = 1 ]
shakedown review --dir guards --accept

sed -i 's/= calm/!= rain/' guards/differs.yaml
scenario needs-a-build 'A tool that the user must bring' 'matrix: [{rare: own}]
steps: ["true"]'
cat >crane <<END
#!/bin/sh
[ "\$1" != help ] || { echo 'unknown command <help>' >&2; exit 1; }
exec '$(shakedown tools fetch crane@0.21.3)' "\$@"
END
chmod +x crane
shakedown run --dir guards --tool crane=./crane -o run.json || [ $? = 1 ]

mkdir widgets
cd widgets
cp "$here"/../../../../fixtures/manifests/widgets/v1/crd.yaml "$here"/../../../../fixtures/manifests/widgets/widget.yaml .
printf 'kubectl apply -f crd.yaml\nkubectl apply -f widget.yaml\n' >install.sh
shakedown check --name widgets --fault crd-delay,webhook-delay,deletion-delay -o ../check.json -- sh -e install.sh || [ $? = 1 ]
cp ../run.json ../check.json "$here"
