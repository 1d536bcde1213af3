// Has memlab find what each object of a snapshot retains, and prints the largest.
require('@memlab/heap-analysis').getFullHeapFromFile(process.argv[2]).then(heap => {
  const least = heap.nodes.get(0).retainedSize / 500;
  heap.nodes.forEach(node => {
    if (node.type !== 'object' || node.retainedSize <= least) return;
    console.log(`object\t${node.name}\t${node.retainedSize}\t`);
  });
});
