// The .NET workloads. usage: dotnet Managed.dll MODE [ARGUMENT]
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

class Order {
    public Order Next;
    public long Price = 1;
}

static class Managed {
    const int Megabyte = 1 << 20;
    static readonly object[] recent = new object[2000];
    static readonly HashSet<long> fullBlocking = new();
    static object kept;

    static void Main(string[] arguments) {
        string argument = arguments.Length > 1 ? arguments[1] : "";
        switch (arguments[0]) {
            case "serve": Serve(); break;
            case "churn": Churn(int.Parse(argument)); Report(); break;
            case "work": Work(int.Parse(argument)); break;
            case "garbage": Allocate(int.Parse(argument)); break;
            case "sites": Sites.Run(); break;
            default: Ills.Run(arguments[0], argument == "control"); break;
        }
    }

    // Does what each line of its input says, as the Service workload does.
    static void Serve() {
        Console.WriteLine($"ready {Environment.ProcessId}");
        while (Console.ReadLine() is string line) {
            string[] words = line.Split(' ');
            int number = words.Length > 1 ? int.Parse(words[1]) : 0;
            switch (words[0]) {
                case "allocate": Allocate(number); break;
                case "churn": Churn(number); break;
                case "gc": GC.Collect(); break;
                case "young": for (int i = 0; i < number; i++) GC.Collect(0); break;
                case "report": Report(); break;
                case "spawn": Process.Start(Environment.ProcessPath, new[] {typeof(Managed).Assembly.Location, "work", "1"})
                    .WaitForExit(); break;
                case "exit": Environment.Exit(number); break;
            }
            Console.WriteLine($"ok {words[0]}");
        }
    }

    public static void Allocate(int megabytes) {
        for (int made = 0; made < 1024 * megabytes; made++) recent[made % recent.Length] = new byte[1000];
    }

    public static Order Chain(int length) {
        Order first = null;
        for (int made = 0; made < length; made++) first = new Order { Next = first };
        return first;
    }

    // Fills every generation, with background collections on the way and an explicit full one at the end.
    static void Churn(int megabytes) {
        var old = new Order[4096];
        for (int at = 0; at < old.Length; at++) old[at] = Chain(50);
        // The runtime collects a small heap with the program stopped, even when it is asked not to.
        var ballast = Enumerable.Range(0, 400).Select(_ => new byte[50_000]).ToArray();
        kept = new object[] { old, ballast, new byte[3 * Megabyte], GC.AllocateArray<byte>(2 * Megabyte, pinned: true) };
        for (int round = 0; round < megabytes; round++) {
            Allocate(1);
            for (int at = 0; at < 64; at++) old[(64 * round + at) % old.Length].Next = Chain(49);
            fullBlocking.Add(GC.GetGCMemoryInfo(GCKind.FullBlocking).Index);
            if (round % 20 == 19) GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            fullBlocking.Add(GC.GetGCMemoryInfo(GCKind.FullBlocking).Index);
        }
        GC.Collect();
    }

    // Makes garbage in the course of ordinary work on texts and tables.
    static void Work(int rounds) {
        var table = new Dictionary<string, List<string>>();
        for (int made = 0; made < 1000 * rounds; made++) {
            string key = $"customer {made % 20000}";
            table[key] = $"{made},{key},{made / 7.0:F3}".Split(',').Select(word => word.ToUpperInvariant()).ToList();
        }
        kept = table;
    }

    // The kernel's figure for the threads whose names begin so: 0 is their time on a processor, and 1 their wait for one.
    static double ThreadsMs(int figure, params string[] names) => Directory.GetDirectories("/proc/self/task").Sum(task => {
        try {
            string name = File.ReadAllText(task + "/comm");
            return names.Any(name.StartsWith) ? long.Parse(File.ReadAllText(task + "/schedstat").Split(' ')[figure]) / 1e6 : 0;
        } catch (IOException) {
            return 0;  // It has just ended.
        }
    });

    // Writes the runtime's own figures. They are read before anything here can start a collection.
    static void Report() {
        int[] counts = { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) };
        double paused = GC.GetTotalPauseDuration().TotalMilliseconds;
        GCMemoryInfo last = GC.GetGCMemoryInfo(GCKind.FullBlocking);
        var used = last.GenerationInfo.ToArray().Select(each => each.SizeAfterBytes - each.FragmentationAfterBytes);
        File.WriteAllText("oracle.json", $$"""
            {"counts": [{{string.Join(",", counts)}}], "paused_ms": {{paused}},
             "used_bytes": [{{string.Join(",", used)}}], "committed_bytes": {{last.TotalCommittedBytes}},
             "limit_bytes": {{last.TotalAvailableMemoryBytes}}, "server": {{(GCSettings.IsServerGC ? 1 : 0)}},
             "waited_ms": {{ThreadsMs(1, "")}}, "gc_threads_cpu_ms": {{ThreadsMs(0, ".NET Server GC", ".NET BGC")}},
             "full_blocking": [{{string.Join(",", fullBlocking.Append(last.Index).Where(index => index > 0))}}],
             "background": {{GC.GetGCMemoryInfo(GCKind.Background).Index}}, "version": "{{Environment.Version}}"}
            """);
    }
}

// Allocates known amounts of three types, each in a function of its own, and writes them.
static class Sites {
    static object last;

    class Basket {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void MakeOrders() { for (int made = 0; made < 5000; made++) last = new Order(); }  // orders
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeBuffers() { for (int made = 0; made < 300; made++) last = new byte[1000 + made]; }  // buffers

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void MakeTables() { last = new long[20000]; }  // tables

    public static void Run() {
        Console.WriteLine($"ready {Environment.ProcessId}");
        for (; Console.ReadLine() != null; Console.WriteLine("ok warm")) Managed.Allocate(1);
        Action[] sites = { Basket.MakeOrders, MakeBuffers, MakeTables };
        var bytes = new long[sites.Length];
        var random = new Random(1);
        for (int round = 0; round < 36000; round++) {
            int site = random.Next(sites.Length);
            bytes[site] -= GC.GetAllocatedBytesForCurrentThread();
            sites[site]();
            bytes[site] += GC.GetAllocatedBytesForCurrentThread();
        }
        Console.WriteLine(string.Join(" ", bytes));
    }
}

// One planted problem each. A control does the same work without it.
static class Ills {
    static object kept;
    static long sum;

    public static void Run(string problem, bool control) {
        Action<bool> body = problem switch {
            "explicit-gc" => ExplicitGc,
            "large-objects" => LargeObjects,
            "premature-promotion" => PrematurePromotion,
            "gc-thrash" => GcThrash,
            "out-of-memory" => OutOfMemory,
            _ => MemoryIlls.Named(problem),
        };
        var culprit = new Thread(() => body(control)) { Name = "culprit" };
        culprit.Start();
        culprit.Join();
    }

    static void Compute(int steps) {
        for (int step = 0; step < steps; step++) sum = sum * 31 + step % 7;
    }

    static void ExplicitGc(bool control) {
        kept = Managed.Chain(200_000);  // the line of explicit-gc
        for (int round = 0; round < 40; round++) {
            Compute(1_000_000);
            if (!control) GC.Collect();
        }
    }

    static void LargeObjects(bool control) {
        kept = Managed.Chain(100_000);  // the line of large-objects
        for (int round = 0; round < 2500; round++) {
            var buffer = new byte[control ? 20_000 : 200_000];
            GC.KeepAlive(buffer);
            Compute(20_000);
        }
    }

    // Each order outlives the next 12 MB of allocation, or next to none in the control.
    static void PrematurePromotion(bool control) {
        var waiting = new Order[control ? 4 : 4000];
        for (int round = 0; round < 200_000; round++) {
            waiting[round % waiting.Length] = Managed.Chain(100);
            Compute(1000);
        }
    }

    // The control catches the exception, lets its data go, and runs on.
    static void OutOfMemory(bool control) {
        var hoard = new List<byte[]>();  // the line of out-of-memory
        try {
            while (true) hoard.Add(new byte[30_000]);
        } catch (OutOfMemoryException) when (control) {
            hoard.Clear();
        }
    }

    // The live data leaves room for only a few buffers.
    static void GcThrash(bool control) {
        kept = new object[] { Managed.Chain(control ? 10 : 200_000), new byte[(control ? 1 : 46) << 20] };
        for (int round = 0; round < 2500; round++) {
            GC.KeepAlive(new byte[control ? 20_000 : 400_000]);
            Compute(20_000);
        }
    }
}

// Problems with memory outside the heap.
static class MemoryIlls {
    public static Action<bool> Named(string problem) => problem switch {
        "over-limit" => OverLimit,
        "malloc-retention" => MallocRetention,
        _ => throw new ArgumentException(problem),
    };

    static IntPtr Touched(int bytes) {
        IntPtr block = System.Runtime.InteropServices.Marshal.AllocHGlobal(bytes);
        for (int at = 0; at < bytes; at += 4096) System.Runtime.InteropServices.Marshal.WriteByte(block, at, 1);
        return block;
    }

    static void OverLimit(bool control) {
        Touched((control ? 1 : 220) << 20);
        for (int request = 0; request < 600; request++) {
            GC.KeepAlive(Managed.Chain(control ? 10 : 20_000));
            Thread.Sleep(5);
        }
    }

    // Each caption lies between two images, and so keeps malloc from giving their memory back.
    static void MallocRetention(bool control) {
        // To free a large block makes malloc take blocks of that size from its arenas.
        System.Runtime.InteropServices.Marshal.FreeHGlobal(Touched(4 << 20));
        var images = new List<IntPtr>();
        for (int number = 0; number < 300; number++) {
            images.Add(Touched(control ? 1 : 512 << 10));
            Touched(60_000);
        }
        images.ForEach(System.Runtime.InteropServices.Marshal.FreeHGlobal);
        Thread.Sleep(6000);
    }
}
