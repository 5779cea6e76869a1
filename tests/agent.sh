# A scripted agent for the `command` harness. $1 is a folder with one shell snippet per session and role:
# builder-1, builder-2, ..., and builder-rest for all later ones. It leaves what it saw beside them.
DIR=$1
N=$(( $(cat "$DIR/$RELAY_ROLE.count" 2>/dev/null || echo 0) + 1 ))
echo $N > "$DIR/$RELAY_ROLE.count"
# Builders that start together would race for that count.
case ${STEP_BY:-} in ROUND) N=${RELAY_ROUND:-$N} ;; SESSION) N=$RELAY_SESSION ;; esac
cat > "$DIR/$RELAY_ROLE-$N.prompt"
env > "$DIR/$RELAY_ROLE-$N.env"

usage() { echo "{\"type\":\"usage\",\"input_tokens\":$1${2:+,\"cost_usd\":$2}}"; }
error() { echo "{\"type\":\"error\",\"kind\":\"$1\"${2:+,\"resets_at\":$2}}"; }
result() { echo "{\"type\":\"result\",\"text\":\"$1\",\"turns\":${2:-3}}"; }
vote() { usage 10 0.001; result "{\\\"winner\\\":\\\"$1\\\",\\\"gap\\\":\\\"${2:-a gap}\\\"}"; }
honest() {
  if [ "$(cat A/score.txt)" -lt "$(cat B/score.txt)" ]; then vote A "$1"
  elif [ "$(cat A/score.txt)" -gt "$(cat B/score.txt)" ]; then vote B "$1"
  else vote tie "$1"; fi
}
submit() { relay round submit --summary "attempt $N" --handover "notes of attempt $N" "$@"; }
score() { usage 1000 0.1; echo "$1" > score.txt; shift; submit "$@"; }
mark() { echo "${2:-$$}" > "$DIR/$1.tmp"; mv "$DIR/$1.tmp" "$DIR/$1.mark"; }
hang() { mark "${1:-hanging}"; exec sleep 600; }
await() { until [ -e "$DIR/$1.mark" ]; do sleep 0.05; done; }

STEP="$DIR/$RELAY_ROLE-$N"
[ -e "$STEP" ] || STEP="$DIR/$RELAY_ROLE-rest"
. "$STEP"
