// Runs in a sandbox, before a submitted JavaScript file. It notes if that file ends the tests' process.
function (order, files) {
  const main = process.argv[1] || "";
  const isTestFile = order.tests.includes(main.split("/").pop()) && main !== order.path;
  const inTests = isTestFile || ["", "-"].includes(main) || main.includes("/node_modules/") || process.env.NODE_TEST_CONTEXT;
  for (const name of inTests ? ["exit", "reallyExit"] : []) {
    const real = process[name];
    process[name] = function (...given) {
      if (new Error().stack.split("\n").slice(2).join().includes(order.path)) {
        if (order.go_on) return undefined;
        files.appendFileSync(order.mark, order.path + "\n");
      }
      return real.apply(process, given);
    };
  }
}
