gctap.yaml(5)

# NAME

gctap.yaml - the plugins that gctap loads, and where they write

# DESCRIPTION

*gctap*(1) reads the file given with *-c*, else _/etc/gctap/gctap.yaml_, else
its own _default.yaml_. *gctap attach --all* reads _host.yaml_ in place of those
two, and no fragments. Edits take effect in programs that are being traced.
*gctap config check* checks a config, and gives the line and column of an error.

A config can load code, so gctap refuses one that every user can write to.

# KEYS

*plugins*
	A list. Each item is a plugin's name, which takes its defaults, or a map of
	the keys below.

*plugin_path*
	Folders to search before the installed plugins, relative to this file.

*record*
	A file in which to keep the events for *gctap replay*, or a map of *output*
	and *rotate*.

*processes*
	Which processes *gctap attach --all* follows: a map of *include* and
	*exclude*, which are lists of rules, and *max*, which is 200 unless given. A
	rule has any of *title*, *user* and *cgroup*, and matches if they all do.
	Without *include*, every process is included.

*retain*
	A map of *size*, at least 128KB, and *files*, which is 5000 unless given.
	Each folder keeps no more than that of the plugin outputs that this file
	names, across processes and runs. gctap deletes the oldest, and only files
	that it made under such a limit. Outputs without *rotate* then rotate at a
	32nd of the size.

# KEYS OF A PLUGIN

*name*
	As *gctap plugins list* gives it.

*path*
	The plugin's shared object, relative to this file, in place of a name.

*enabled*
	false turns it off.

*output*
	stdout, stderr or a path. In a path, %L is the logs folder, %n the plugin's
	name, %p the traced process's ID, %e the usual extension and %% a percent
	sign. Quote a path that begins with %.

*format*
	text or json.

*rotate*
	A map of *size*, at least 4KB, and *keep*, the number of old parts, which
	is 5 unless given. Each part can be read alone.

*options*
	A map of the options that *gctap plugins show* lists. Durations are written
	as 500ms, 5s or 10min, and sizes as 20MB, in powers of 1,024.

*isolate*
	true runs it in a process of its own, which is the default for plugins that
	gctap does not ship.

# FRAGMENTS

Files in _/etc/gctap/conf.d/_ that end in .yaml or .yml have the same form. They
merge into the config by plugin name, in lexical order. *-c* and *-t* ignore
them. One that cannot load is a warning, so that a stale package stops no
service.

# EXAMPLE

```
plugins:
  - summary
  - name: mmu
    output: "%L/mmu-%p.log"
    rotate: {size: 20MB, keep: 5}
    options: {interval: 500ms}
  - name: numa
    enabled: false
```

# SEE ALSO

*gctap*(1), *gctap-plugin*(3)
