#!/bin/sh
# Minimises (x - 2)² with curl alone. Set LEADLINE_URL and LEADLINE_TOKEN as `leadline serve` says.
set -eu
: "${LEADLINE_URL:?}" "${LEADLINE_TOKEN:?}"
name=${1:-parabola}

call() {
  path=$1
  shift
  # The token goes in on standard input, because other users can read a command line.
  curl --silent --show-error --fail-with-body --retry 10 --retry-connrefused \
    --header @- "$LEADLINE_URL/v1/studies$path" "$@" <<HEADER
Authorization: Bearer $LEADLINE_TOKEN
HEADER
}

# A real script would use jq.
field() { printf '%s' "$answer" | sed -n "s/.*\"$1\":\"\{0,1\}\([^,\"}]*\).*/\1/p"; }
fail() { printf '%s\n' "$answer" >&2; exit 1; }

space='{"x": {"type": "float", "low": -10, "high": 10}}'
answer=$(call "" -d "{\"name\": \"$name\", \"space\": $space, \"budget\": 20}") || fail

run="$(hostname)-$$-$(date +%s)"
asked=0
while :; do
  asked=$((asked + 1))
  # With a key, a retried call gets the same trial and not a second one.
  answer=$(call "/$name/suggest" -d "{\"key\": \"$run-$asked\"}") || fail
  case $(field status) in
    done) break ;;
    waiting) sleep 1; continue ;;
  esac
  number=$(field number) attempt=$(field attempt) x=$(field x)
  value=$(LC_ALL=C awk -v x="$x" 'BEGIN { printf "%.10g", (x - 2) ^ 2 }')
  answer=$(call "/$name/trials/$number/report" -d "{\"value\": $value, \"attempt\": $attempt}") ||
    fail
  echo "trial $number: x = $x gives $value"
done

call "/$name/best"
echo
