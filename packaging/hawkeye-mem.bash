# Written by `make generated`, from hawkeye_mem/commands/options.py.
_hawkeye_mem() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} command= each words
    for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case $each in watch|setup|retry|config|status|check|capture|restart|why|pool|advise|simulate|report) command=$each; break ;; esac
    done
    case $command:$before in
        :--format) words='classad json' ;;
        :--replay) words='' ;;
        :*) words='watch setup retry config status check capture restart why pool advise simulate report -h -help --help -version --version --format -json --json --replay' ;;
        watch:*) words='-h -help --help' ;;
        setup:--format) words='text json' ;;
        setup:-local-name|setup:--local-name) words='' ;;
        setup:*) words='-h -help --help --dry-run --remove --access-point --ask-for-all --retry --format -json --json -local-name --local-name' ;;
        retry:*) words='-h -help --help' ;;
        config:*) words='-h -help --help' ;;
        status:--replay) words='' ;;
        status:--format) words='text json' ;;
        status:-local-name|status:--local-name) words='' ;;
        status:*) words='-h -help --help --replay --format -json --json -local-name --local-name' ;;
        check:--format) words='text json' ;;
        check:-local-name|check:--local-name) words='' ;;
        check:*) words='-h -help --help --format -json --json -local-name --local-name' ;;
        capture:-local-name|capture:--local-name) words='' ;;
        capture:*) words='-h -help --help -local-name --local-name' ;;
        restart:-local-name|restart:--local-name) words='' ;;
        restart:*) words='-h -help --help -local-name --local-name' ;;
        why:-pool|why:--pool) words='' ;;
        why:-name|why:--name) words='' ;;
        why:-constraint|why:--constraint) words='' ;;
        why:--format) words='text json' ;;
        why:*) words='-h -help --help -pool --pool -name --name -constraint --constraint --format -json --json' ;;
        pool:-pool|pool:--pool) words='' ;;
        pool:-name|pool:--name) words='' ;;
        pool:-constraint|pool:--constraint) words='' ;;
        pool:--format) words='text json prometheus' ;;
        pool:-limit|pool:--limit) words='' ;;
        pool:--output) words='' ;;
        pool:*) words='-h -help --help -pool --pool -name --name -constraint --constraint --format -json --json -limit --limit --output' ;;
        advise:-pool|advise:--pool) words='' ;;
        advise:-name|advise:--name) words='' ;;
        advise:-constraint|advise:--constraint) words='' ;;
        advise:--format) words='text json' ;;
        advise:-limit|advise:--limit) words='' ;;
        advise:*) words='-h -help --help -pool --pool -name --name -constraint --constraint --format -json --json -limit --limit' ;;
        simulate:--memory) words='' ;;
        simulate:--cores) words='' ;;
        simulate:--nodes) words='' ;;
        simulate:--static-slots) words='' ;;
        simulate:--owner) words='' ;;
        simulate:--swap) words='' ;;
        simulate:--swap-speed) words='' ;;
        simulate:--policy) words='' ;;
        simulate:--set) words='' ;;
        simulate:--seed) words='' ;;
        simulate:-pool|simulate:--pool) words='' ;;
        simulate:-name|simulate:--name) words='' ;;
        simulate:-constraint|simulate:--constraint) words='' ;;
        simulate:--format) words='text json' ;;
        simulate:-limit|simulate:--limit) words='' ;;
        simulate:*) words='-h -help --help --memory --cores --nodes --static-slots --owner --swap --swap-speed --policy --set --seed -pool --pool -name --name -constraint --constraint --format -json --json -limit --limit' ;;
        report:--since) words='' ;;
        report:-pool|report:--pool) words='' ;;
        report:-name|report:--name) words='' ;;
        report:-constraint|report:--constraint) words='' ;;
        report:--format) words='text json html prometheus' ;;
        report:--output) words='' ;;
        report:-machines|report:--machines) words='' ;;
        report:-limit|report:--limit) words='' ;;
        report:*) words='-h -help --help --since -pool --pool -name --name -constraint --constraint --format -json --json --output -machines --machines -global --global --all-schedds -limit --limit' ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _hawkeye_mem hawkeye-mem
