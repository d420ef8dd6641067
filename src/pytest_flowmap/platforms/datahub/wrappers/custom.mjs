// Runs a Data Hub 4 harmonize flow as a custom step. The step's options.mainModuleUri names the flow's code.

function main(item, step) {
  const legacyFlow = require(step.options.mainModuleUri);
  // Each id that the collector returned arrives as an item's URI.
  return { uri: item.uri, value: legacyFlow.main(item.uri, step.options) };
}

export default { main };
