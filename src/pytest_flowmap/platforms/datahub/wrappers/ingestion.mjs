// Runs a Data Hub 4 input flow as an ingestion step. The step's options.mainModuleUri names the flow's code.

function legacyInput(value) {
  const isJson = value instanceof Node && value.documentFormat === "JSON";
  if (!isJson) {
    return value;
  }
  const object = value.toObject();
  return object && object.content ? object.content : object;
}

function main(item, step) {
  const legacyFlow = require(step.options.mainModuleUri);
  const value = legacyFlow.main(item.uri, legacyInput(item.value), step.options);
  return { uri: item.uri, value, context: item.context };
}

export default { main };
