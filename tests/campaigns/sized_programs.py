"""Real programs that do a fixed amount of work, for the campaign of sizing. Each lays out its input in this folder."""
import os
import socket
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import dotnet
from harness import ROOT, RUNTIMES, jdk, run
from test_tomcat import HOME, lay_out_base


@dataclass
class Program:
    command: Callable  # of a heap's size in megabytes
    roomy_mb: int


def jvm_heap(megabytes):
    return "-XX:+UseG1GC", f"-Xms{megabytes}m", f"-Xmx{megabytes}m"


def node_heap(megabytes):
    return f"--max-old-space-size={megabytes}"


def dotnet_host(megabytes):
    return dotnet.host(dotnet.VERSIONS[0], f"GCHeapHardLimit={megabytes << 20:#x}")


def javac():
    with zipfile.ZipFile(jdk(21) / "lib/src.zip") as sources:
        names = [name for name in sources.namelist() if name.startswith("jdk.javadoc/") and name.endswith(".java")]
        sources.extractall(members=names)
    Path("sources").write_text("\n".join(names))
    return Program(lambda size: [jdk(21) / "bin/javac", *("-J" + flag for flag in jvm_heap(size)), "-nowarn",
                                 "--patch-module", "jdk.javadoc=jdk.javadoc", "-d", "classes", "@sources"], 1024)


def h2():
    Path("work.sql").write_text("""
        create table orders(id int primary key, customer int, amount int, note varchar);
        create index by_customer on orders(customer);""" + "".join(f"""
        insert into orders select x, mod(x * 7919, 5000), mod(x, 997), 'order ' || x
            from system_range({first}, {first + 9999});""" for first in range(0, 150_000, 10_000)) + "".join(f"""
        update orders set amount = amount + 1, note = 'changed ' || id where mod(id, 12) = {step};
        select customer, sum(amount), max(note) from orders group by customer order by 2;""" for step in range(12)))
    return Program(lambda size: [jdk() / "bin/java", *jvm_heap(size), "-cp", "/usr/share/java/h2.jar",
                                 "org.h2.tools.RunScript", "-url", "jdbc:h2:mem:", "-script", "work.sql"], 1024)


def tomcat():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    lay_out_base(Path(), 'maxKeepAliveRequests="-1"')
    server = Path("conf/server.xml")
    server.write_text(server.read_text().replace('port="0"', f'port="{port}"'))
    run(jdk() / "bin/javac", "-cp", HOME / "lib/servlet-api.jar", "-d", "webapps/ROOT/WEB-INF/classes",
        ROOT / "tests/workloads/tomcat/CartServlet.java")
    Path("load.sh").write_text(f"""
        {HOME}/bin/catalina.sh run 2>logs/out & server=$!
        get() {{ curl --noproxy '*' --no-progress-meter --fail --fail-early --max-time 20 "$@" >/dev/null; }}
        until get http://127.0.0.1:{port}/ 2>/dev/null; do kill -0 $server || exit 1; sleep 0.05; done
        get --parallel --parallel-max 4 'http://127.0.0.1:{port}/?[1-20000]' && status=0 || status=1
        kill -KILL $server
        wait
        exit $status""")
    return Program(lambda size: ["env", f"JAVA_HOME={jdk()}", f"CATALINA_HOME={HOME}", f"CATALINA_BASE={os.getcwd()}",
                                 f"CATALINA_OPTS={' '.join(jvm_heap(size))}", "sh", "load.sh"], 1024)


def tsc():
    library = RUNTIMES / "npm/node_modules/typescript/lib"
    return Program(lambda size: ["node", node_heap(size), library / "tsc.js", "--noEmit", "--lib", "esnext,dom",
                                 library / "typescript.d.ts"], 4096)


def csc():
    Path("Reports.cs").write_text("using System.Collections.Generic; using System.Linq;" + "".join(f"""
        public record Report{number}(string Name, List<int> Rows) {{
            public Dictionary<int, string> Totals() => Rows.Where(row => row > {number}).GroupBy(row => row % 7)
                .ToDictionary(group => group.Key, group => $"{{Name}}: {{group.Sum(row => row * 2L)}}");
        }}""" for number in range(600)))
    compiler = dotnet.compiler("Reports.dll")[len(dotnet.host(dotnet.VERSIONS[0])):-1]
    return Program(lambda size: [*dotnet_host(size), *compiler, "-target:library", "Reports.cs"], 512)


PROGRAMS = javac, h2, tomcat, tsc, csc
