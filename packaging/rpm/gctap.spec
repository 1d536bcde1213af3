# The probes and plugins are private: nothing may link to them.
%global __provides_exclude_from ^%{_libdir}/gctap/.*$
%global __requires_exclude_from ^%{_libdir}/gctap/probes/empty32[.]so$
# empty32.so holds no code, and so has no build ID.
%undefine _missing_build_ids_terminate_build

Name:           gctap
Version:        1.2.0
Release:        1%{?dist}
Summary:        Tracer of garbage collectors in unmodified programs
License:        Apache-2.0
Source0:        gctap-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64

BuildRequires:  boost-devel
BuildRequires:  cmake
BuildRequires:  cmake(CLI11)
BuildRequires:  cmake(fmt)
BuildRequires:  cmake(nlohmann_json)
BuildRequires:  cmake(yaml-cpp)
BuildRequires:  gcc-c++
BuildRequires:  java-devel
BuildRequires:  libstdc++-static
BuildRequires:  make
BuildRequires:  pkgconfig(libarchive)
BuildRequires:  pkgconfig(libcurl)
BuildRequires:  pkgconfig(libdw)
BuildRequires:  pkgconfig(ncursesw)
BuildRequires:  pkgconfig(numa)
BuildRequires:  pkgconfig(prometheus-cpp-pull)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  protozero-devel
BuildRequires:  rapidjson-devel
BuildRequires:  scdoc
Requires:       %{name}-plugins%{?_isa} = %{version}-%{release}

%description
gctap shows what a garbage collector does to a running program: its pauses,
the time taken to stop its threads, its allocation and its use of memory nodes.
It also says where the memory is, who holds it, and how much is needed. It
traces HotSpot, OpenJ9, .NET, Node.js, CPython, Ruby and programs that use the
Boehm collector, and reads GC logs, flight recordings and heap dumps.

%package plugins
Summary:        The plugins that write gctap's reports

%description plugins
The tracers numa, cardcleaning, allocctx, mmu and verbose, and the plugins that
sum up, diagnose and export a run.

%package devel
Summary:        SDK for gctap's plugins
Requires:       %{name}%{?_isa} = %{version}-%{release}
Provides:       %{name}-dev = %{version}-%{release}

%description devel
The headers, the CMake package and the project template for writing a plugin,
or for publishing the events of another collector.

%prep
%autosetup

# Plain CMake, as its macros differ from one distribution to the next.
%build
%set_build_flags
cmake -S . -B build -DCMAKE_BUILD_TYPE=None -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX=%{_prefix} \
    -DCMAKE_INSTALL_LIBDIR=%{_lib}
cmake --build build %{?_smp_mflags}

%install
DESTDIR=%{buildroot} cmake --install build
install -D -m 644 config/default.yaml %{buildroot}%{_sysconfdir}/gctap/gctap.yaml
install -D -m 644 config/host.yaml %{buildroot}%{_sysconfdir}/gctap/host.yaml
install -D -m 644 packaging/systemd/gctap.service %{buildroot}%{_prefix}/lib/systemd/system/gctap.service
install -d %{buildroot}%{_sysconfdir}/gctap/conf.d

%check
build/bin/gctap run -c config/default.yaml -o build/smoke -- true

# The unit attaches to every JVM of the host, so nothing here enables it.
%preun
[ "$1" -gt 0 ] || systemctl disable --now gctap.service >/dev/null 2>&1 || :

%postun
systemctl daemon-reload >/dev/null 2>&1 || :
[ "$1" -eq 0 ] || systemctl try-restart gctap.service >/dev/null 2>&1 || :

%files
%license LICENSE
%doc %{_datadir}/doc/gctap/
%dir %{_sysconfdir}/gctap
%dir %{_sysconfdir}/gctap/conf.d
%config(noreplace) %{_sysconfdir}/gctap/gctap.yaml
%config(noreplace) %{_sysconfdir}/gctap/host.yaml
%{_prefix}/lib/systemd/system/gctap.service
%{_bindir}/gctap
%{_libdir}/gctap/*.so
%{_libdir}/gctap/probes/
%dir %{_datadir}/gctap
%{_datadir}/gctap/*.*
%{_datadir}/bash-completion/
%{_datadir}/zsh/
%{_mandir}/man1/gctap.1*
%{_mandir}/man5/gctap.yaml.5*

%files plugins
%license LICENSE
%dir %{_libdir}/gctap
%{_libdir}/gctap/plugins/

%files devel
%{_includedir}/gctap/
%{_libdir}/cmake/gctap/
%{_libdir}/pkgconfig/gctap.pc
%{_datadir}/gctap/template/
%{_mandir}/man3/gctap-plugin.3*

%changelog
* Fri Jan 01 2027 gctap maintainers <gctap@example.org> - 1.2.0-1
- Add heap, attach --all, tune --smallest, memory, sizing, otlp, live OpenJ9, flight recordings, V8's trace and SDK 1.2

* Tue Dec 29 2026 gctap maintainers <gctap@example.org> - 1.1.0-1
- Add top, compare, tune, allocation sites, JDK 8 and 11, .NET, Ruby, the logs of Go and OpenJ9, and SDK 1.1

* Fri Dec 25 2026 gctap maintainers <gctap@example.org> - 1.0.0-1
- Initial release
