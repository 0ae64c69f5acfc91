# The engine's end of `volume_sync.rs`. Its folders are under /volumes, and the first argument says what to do with them.
set -e
cd /volumes
action=$1
shift
case $action in
open)
    chmod 777 /volumes/* /exchange
    ;;
check)
    for program in find tar; do "$program" --version | grep -q GNU; done
    ;;
take)
    xargs -0 -r rm -rf -- </exchange/removed
    # With this machine's time, which is what a build compares with.
    tar -xmf /exchange/changed.tar
    touch /exchange/taken
    ;;
give)
    find "$@" -name node_modules -prune -o -print0 >/exchange/present
    # By the time of the last change of any kind, which no process can set back.
    find "$@" -name node_modules -prune -o -cnewer /exchange/taken -readable -print0 >/exchange/touched
    tar --hard-dereference --no-recursion -cf - -C /exchange present -C /volumes --null -T /exchange/touched
    ;;
esac
