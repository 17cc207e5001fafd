# The code has a folder of its own, outside site-packages, so one package serves EL9 and EL10.
%global code_dir %{_datadir}/%{name}
%global unit_dir /usr/lib/systemd/system
%global _docdir_fmt %{name}
%global system_python /usr/bin/python3
# Bytecode is valid only while each source file keeps its time.
%global source_date_epoch_from_changelog 0
%global clamp_mtime_to_source_date_epoch 0
# Nothing here needs stripping, compressing or another interpreter.
%global __os_install_post %{nil}

Name:           hawkeye-mem
# packaging/rpm/build fills this in from hawkeye_mem/__init__.py.
Version:        @VERSION@
Release:        1%{?dist}
Summary:        Advertise real memory to HTCondor, and start jobs only where they fit
License:        MIT
Group:          Applications/System
Source0:        %{name}-%{version}.tar.gz
BuildArch:      noarch
AutoReqProv:    no

BuildRequires:  python3 >= 3.9
Requires:       condor
Requires:       python3 >= 3.9
Requires:       python3-attrs >= 20.3
Requires:       python3-psutil >= 5.8
Requires(post): python3
Requires(posttrans): python3
Requires(preun): python3
Recommends:     python3-condor

%description
HTCondor advertises installed RAM, not what is left. This startd cron plugin
advertises what is really there, so that a job's requirements can keep it off
machines that have no room for it. Run hawkeye-mem setup after installing it.

%prep
%setup -q

%build
sed -i 's|^PACKAGE_PARENT = .*|PACKAGE_PARENT = "%{code_dir}"|; /^import os$/d' startd_cron/hawkeye-mem

%install
install -D -m 755 startd_cron/hawkeye-mem %{buildroot}%{_bindir}/hawkeye-mem
install -D -m 644 -t %{buildroot}%{_sysconfdir}/condor/config.d startd_cron/99-hawkeye-mem.conf
gzip -9n packaging/hawkeye-mem.1
install -D -m 644 -t %{buildroot}%{_mandir}/man1 packaging/hawkeye-mem.1.gz
install -D -m 644 packaging/hawkeye-mem.bash %{buildroot}%{_datadir}/bash-completion/completions/hawkeye-mem
install -D -m 644 -t %{buildroot}%{unit_dir} monitoring/hawkeye-mem-*metrics.*
install -D -m 644 -t %{buildroot}%{code_dir}/monitoring monitoring/alerts.yml monitoring/dashboard.json
install -d examples %{buildroot}%{code_dir}
cp startd_cron/*.sub examples
cp -a hawkeye_mem %{buildroot}%{code_dir}
%{system_python} -m compileall -q --invalidation-mode timestamp -s %{buildroot} -p / %{buildroot}%{code_dir}

%post
occasion=install
[ "$1" -eq 1 ] || occasion=upgrade
# Not at the end of the transaction, since the startd starts the new sampler within seconds.
cd %{code_dir} && %{system_python} -Es -m hawkeye_mem.commands.upkeep "$occasion" || :

%posttrans
# The condor account cannot write bytecode. This adds it where the node's Python is not the builder's.
%{system_python} -I -m compileall -q --invalidation-mode timestamp %{code_dir} || :

%preun
if [ "$1" -eq 0 ]; then
    cd %{code_dir} && %{system_python} -Es -m hawkeye_mem.commands.upkeep remove || :
fi
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
    systemctl --quiet disable --now hawkeye-mem-metrics.timer hawkeye-mem-user-metrics.timer || :
fi

%postun
if [ "$1" -eq 0 ]; then
    rm -rf %{code_dir} /var/lib/hawkeye-mem
fi

%files
%license LICENSE
%doc README.md docs examples
%{_bindir}/hawkeye-mem
%{code_dir}
%doc %{_mandir}/man1/hawkeye-mem.1*
%{_datadir}/bash-completion/completions/hawkeye-mem
%{unit_dir}/hawkeye-mem-*metrics.*
%config(noreplace) %{_sysconfdir}/condor/config.d/99-hawkeye-mem.conf
# Listed so that removal takes the sampler's files with it.
%ghost %attr(0644, root, root) %verify(not user group mode) /var/log/condor/HawkeyeMemLog
%ghost %attr(0644, root, root) %verify(not user group mode) /var/log/condor/HawkeyeMemState
%ghost %attr(0644, root, root) %verify(not user group mode) /var/log/condor/HawkeyeMemShare
%ghost %attr(0644, root, root) %verify(not user group mode) /var/log/condor/HawkeyeMemRetryStatus
