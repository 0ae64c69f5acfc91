# Starts a job with the project's own programs on PATH and, if it has services, with those running.
#
# `launch.sh run COMMAND...` gives the services a fresh copy of their files. `launch.sh setup LINE...` makes those
# files: it starts the services from nothing, runs each line, stops them, and keeps what they wrote.
mode=$1
shift
PATH="${BREAKER_PATH:+$BREAKER_PATH:}$PATH"
live=/tmp/services
# It is there for as long as the services are not ready, so a job that ends then cannot be blamed on a test.
waiting=/breaker/out/services-starting
groups=

in_service() {
    DATA=$live/$1 sh -c "$(printenv "BREAKER_$2_$1")" >>$waiting 2>&1
}

start_services() (
    cd "$BREAKER_DIR" || exit
    for service in $BREAKER_SERVICES; do
        mkdir -p "$live/$service"
        if [ "$mode" = setup ]; then in_service "$service" INIT || exit; fi
        DATA=$live/$service setsid sh -c "$(printenv "BREAKER_START_$service")" </dev/null >>$waiting 2>&1 &
        echo $!
        tries=0
        until in_service "$service" READY; do
            tries=$((tries + 1))
            if ! kill -0 $! 2>/dev/null || [ $tries -gt 2400 ]; then exit 1; fi
            sleep 0.025
        done
    done
)

if [ -n "$BREAKER_SERVICES" ]; then
    : >$waiting
    if [ "$mode" = run ]; then cp -a "$BREAKER_TEMPLATE" $live 2>>$waiting || exit; fi
    groups=$(start_services) || exit
    rm $waiting
fi
if [ "$mode" = run ]; then exec "$@"; fi

cd "$BREAKER_DIR" || exit
for line; do
    echo "+ $line"
    sh -c "$line" 2>&1 || exit
done
for group in $groups; do
    kill -TERM "-$group"
    while kill -0 "-$group" 2>/dev/null; do sleep 0.025; done
done
if [ -n "$groups" ]; then mkdir -p "${BREAKER_TEMPLATE%/*}" && cp -a $live "$BREAKER_TEMPLATE"; fi
