#!/usr/bin/env bash
# Usage, inside a new network namespace: schemathesis.sh COMEM SCHEMATHESIS
set -euo pipefail
comem=$1
schemathesis=$2

ip link set lo up
unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
trap '"$comem" down --all' EXIT
"$comem" config set http.listen 127.0.0.1:7700
token=$("$comem" config get http.token)

# With real ids and names, requests get past the look-up to the operations themselves.
new_id() { "$comem" --json "$@" | grep -o '"id":"[^"]*"' | head -n 1 | cut -d '"' -f 4; }
memory=$(new_id add "Staging listens on port 9090" --topic deploy --tags staging --key port --expires 7d)
task=$(new_id task send "Rotate the certificates")
decision=$(new_id decide propose "Which database?")
cat >schemathesis.toml <<TOML
parameters = { "query.team" = "personal" }

[[operations]]
include-path-regex = "^/v1/entries/"
parameters = { "path.id" = "$memory" }

[[operations]]
include-path-regex = "^/v1/tasks/"
parameters = { "path.id" = "$task", "query.timeout" = 0 }

[[operations]]
include-path-regex = "^/v1/decisions/"
parameters = { "path.id" = "$decision" }

[[operations]]
include-path = "/v1/changes"
parameters = { "query.wait" = 0 }
TOML

# An event stream never ends, so it has no answer to check.
"$schemathesis" run http://127.0.0.1:7700/v1/openapi.json \
    --header "Authorization: Bearer $token" \
    --exclude-path /v1/events \
    --checks not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance \
    --phases fuzzing --mode all --max-examples "${COMEM_FUZZ_EXAMPLES:-10}" --seed "${COMEM_FUZZ_SEED:-1}" \
    --suppress-health-check all --generation-database none --no-color
