gctap(1)

# NAME

gctap - show what a garbage collector does to an unmodified program

# SYNOPSIS

*gctap run* [_OPTIONS_] *--* _COMMAND_...++
*gctap attach* [_OPTIONS_] [_PID_|*--all*]++
*gctap replay* [_OPTIONS_] _FILE_...++
*gctap top* [*--once*] [*--format* text|json] [_PID_...]++
*gctap heap* [_OPTIONS_] _FILE_|_PID_++
*gctap compare* [_OPTIONS_] _BEFORE_ _AFTER_++
*gctap tune* [_OPTIONS_] *--* _COMMAND_...++
*gctap plugins* *list* | *show* _NAME_ | *new* _NAME_ | *check* _FILE_++
*gctap config check* [_FILE_]

# DESCRIPTION

gctap traces the collectors of HotSpot, OpenJ9, .NET, Node.js, CPython, Ruby and programs
that use the Boehm collector. A small probe in the traced process copies facts to
shared memory. Plugins, which run outside that process, turn them into reports.
If gctap or a plugin fails, the program runs on.

# COMMANDS

*gctap run* [_OPTIONS_] *--* _COMMAND_...
	Trace a command and every runtime that it starts. The command keeps its
	input, output, terminal, signals and exit status. Plugins write to standard
	error unless told otherwise.

*gctap attach* [_OPTIONS_] [_PID_|*--all*]
	Trace a running JVM or .NET program, until Ctrl-C. Without _PID_, list those that can be
	attached. If a gctap already traces the process, of any runtime, join it,
	without disturbing it. With *--all*, follow the processes of the whole host.

*gctap replay* [_OPTIONS_] _FILE_...
	Run the plugins on a recording, a Flight Recorder file, or a GC log of
	HotSpot, OpenJ9, Node or Go. Give files in any order, archives or folders of
	them, or *-* for standard input.

*gctap top* [*--once*] [*--format* text|json] [_PID_...]
	Show a live table of every JVM, and of every process that a gctap traces.
	HotSpot is read from its performance counters. Keys sort the table, and q
	quits. With one _PID_, print a row a second. With *--once*, print one table and end.

*gctap heap* [_OPTIONS_] _FILE_|_PID_
	Say who holds the memory. _FILE_ is a JVM's hprof file, a V8 heap snapshot,
	the output of Ruby's ObjectSpace.dump\_all or a dump from *--keep*, plain or
	gzipped. _PID_ is a HotSpot JVM, or a Node or CPython that a gctap traces. The
	process stands still while it writes a dump.

*gctap compare* [_OPTIONS_] _BEFORE_ _AFTER_
	Say whether GC is better or worse than it was, in all and figure by figure.
	Each side is a recording, a GC log or a .jfr file, or a folder of repeated runs.

*gctap tune* [_OPTIONS_] *--* _COMMAND_...
	Run a command that ends as it is, and with each of the doctor's remedies and
	each *--try*, several times over. Say which is better, and what it costs.
	With *--smallest*, find the smallest heap that meets a goal instead, and the
	container limit that goes with it.

*gctap plugins list* [*-c* _FILE_]
	List the plugins that can be asked for by name.

*gctap plugins show* [*-c* _FILE_] _NAME_
	Describe a plugin and its options.

*gctap plugins new* [*--lang* c|c++] _NAME_
	Write a plugin's project in ./_NAME_, with a test and Debian packaging.

*gctap plugins check* [*-s* _OPT_=_V_] _FILE_
	Check a plugin's manifest, and try it on hard events.

*gctap config check* [_FILE_]
	Check a config, its plugins and its outputs. Without _FILE_, check the one
	that *run* would use, with its fragments.

# OPTIONS

*-h*, *--help*
	Describe gctap, or the command that comes before it.

*--version*
	Print the version.

## For run, attach and replay

*-c*, *--config* _FILE_
	The plugins to load. See *gctap.yaml*(5).

*-t*, *--tracers* _A_,_B_
	Just these plugins, by name or by the path of a shared object. A config
	given with *-c* still supplies their options.

*-s*, *--set* _NAME_._OPT_=_V_
	Set one option of one plugin. It can be repeated.

*-o*, *--output* _DIR_
	Each plugin writes _DIR_/_NAME_-_PID_._EXT_, whatever the config says.

*--format* text|json
	The form of every plugin's output. JSON is one record a line.

*--record* _FILE_
	Also keep the events, for *replay*.

*--stats*
	At the end, say what each plugin cost and dropped.

## For run

*--only* _RUNTIME_
	Inject this runtime's probe alone.

*--fail-open*
	If gctap cannot start, say why and run the command untraced.

*--wait-all*
	Also wait for traced processes that outlive the command.

## For replay

*--from* _TIME_, *--to* _TIME_
	Show plugins only this window. _TIME_ is a time since the process began
	(30s), a time of day (16:18:52), or RFC 3339.

*--follow*
	Read the file from its start, and on as it grows, through rotation and
	truncation. Report on Ctrl-C or SIGTERM.

## For attach

*--duration* _TIME_
	Detach after this long, as in 30s.

*--all*
	Follow every JVM and .NET program that the config selects, in containers too,
	and join every gctap that traces another process. Without *-c*, the config is
	_/etc/gctap/host.yaml_, else one that serves all their metrics at
	127.0.0.1:9747. A process that has GCTAP_ATTACH=0 in its environment is left
	alone.

## For heap

*--baseline* _FILE_
	Rank by growth since this earlier dump.

*--html* _FILE_
	Also draw what retains what on one page.

*--keep* _FILE_
	Keep the process's dump under this new name. Otherwise it is removed.

*--dir* _DIR_
	Where the process writes its dump, as it sees that. The default is /tmp.

## For compare

*--from* _TIME_, *--to* _TIME_
	Compare only this stretch of each run, as in *--from* 30s.

*--html* _FILE_
	Also draw both sides on one page.

*--fail-on-worse*
	Exit with 1 if a figure is worse, a finding turned fatal, or the later runs
	failed or could not be checked.

*--format* text|json
	The form of the output, here and for *heap* and *tune*.

## For tune

*--runs* _N_
	How often to run each trial, and the command as it is. The default is 3.

*--smallest*
	Search for the smallest heap that meets the goal, and confirm it in *--runs*
	runs. A run that fails, or is over 10% slower, does not meet it.

*--max-stopped* _PERCENT_, *--max-pause* _TIME_
	The goal of *--smallest*: the share of the time that the program may be
	stopped, which is 5 unless given, and its longest pause.

*--try* _FLAGS_
	A trial of your own: flags for a JVM or Node, variables for Ruby or .NET, or
	code for CPython. They win over the command's own. It can be repeated.

# EXIT STATUS

*run* exits with the command's status, or dies of the command's signal. It exits
1 if the command succeeded and a plugin failed the run, 125 if gctap could not
start, 126 if the command could not be run, and 127 if it was not found.

The other commands exit 0, 1 for bad input, a failed check or output that could
not be written, and 2 for bad usage. *tune* exits 130 after Ctrl-C.

# ENVIRONMENT

*LOGS_DIRECTORY*
	Where the shipped configs write their files. Without it they use
	$XDG_STATE_HOME/gctap, else ~/.local/state/gctap, else a private temporary
	folder.

*OTEL_EXPORTER_OTLP_ENDPOINT*
	The collector to which the plugin otlp sends. It also follows the other
	standard OTEL\_ variables.

*GCTAP_CONFIG_DIR*
	Takes the place of /etc/gctap.

To load its probes, *run* adds to the command's
*LD_PRELOAD*, *ASAN_OPTIONS* and *CORECLR_NOTIFICATION_PROFILERS*, and sets
*CORECLR_ENABLE_NOTIFICATION_PROFILERS* and variables that begin with GCTAP.

# FILES

_/etc/gctap/gctap.yaml_
	The config, unless *-c* or *-t* is given.

_/etc/gctap/conf.d/_
	Fragments that add to it.

_/etc/gctap/host.yaml_
	The config of *attach --all*, unless *-c* is given.

_/usr/share/gctap/_
	default.yaml and host.yaml, used if there is no other config; production.yaml,
	which is cheap enough to leave on; and example alerts for Prometheus.

_/usr/share/doc/gctap/_
	The manual, and recipes for a service and a container.

# EXAMPLES

Trace a JVM with the default plugins:

	gctap run -- java -jar app.jar

Report mutator utilisation each second:

	gctap run -t mmu -s mmu.interval=1s -- ./start.sh

Diagnose a running JVM, or its old logs:

	gctap attach -t doctor --duration 30s 4242++
gctap replay -t doctor gc.log gc.log.0

See where a process's memory is, and who holds its heap:

	gctap attach -t memory --duration 30s 4242++
gctap heap 4242

Predict the smallest heap, and prove it:

	gctap replay -t sizing gc.log++
gctap tune --smallest -- ./load-test.sh

# SEE ALSO

*gctap.yaml*(5), *gctap-plugin*(3)
