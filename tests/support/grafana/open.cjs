// Opens dashboards with Grafana's own libraries, and draws nothing. Each line of input is a
// request, and each line of output what the dashboard would show.
// Only Grafana's Go server is stood in for, by `proxy` and `framesOf`.

const Module = require("node:module");
const { createInterface } = require("node:readline");
const { JSDOM } = require("jsdom");

const { window } = new JSDOM("", { url: "http://127.0.0.1/", pretendToBeVisual: true });
window.matchMedia = () => ({ addEventListener() {}, addListener() {} });
window.IntersectionObserver = class {};
for (const name of Object.getOwnPropertyNames(window)) {
  if (!(name in globalThis) || name.endsWith("Event")) globalThis[name] = window[name];
}
// Only a bundler can load styles, the query editor and the panels' options. They only serve to draw.
const load = Module.prototype.require;
Module.prototype.require = function (name) {
  if (name === "monaco-promql") return { promLanguageDefinition: {} };
  return /\.css$|PanelCfg_types\.gen$/.test(name) ? {} : load.call(this, name);
};
console.log = console.error;

const data = require("@grafana/data");
const { PrometheusDatasource, transformV2 } = require("@grafana/prometheus");
const runtime = require("@grafana/runtime");
const scenes = require("@grafana/scenes");
const { from, lastValueFrom, map } = require("rxjs");

// Grafana asks all of a panel's queries about one moment, and merges tables by it.
const MOMENT = Date.now();
const TRANSFORMATIONS = Object.values(data.standardTransformers);
data.standardTransformersRegistry.setInit(() =>
  [...new Set(TRANSFORMATIONS)].map((transformation) => ({ id: transformation.id, transformation })),
);
runtime.setRunRequest((_, request, run) =>
  run(request).pipe(map((got) => ({ state: "Done", series: got.data }))),
);

async function proxy(prometheus, url) {
  const answer = await (await fetch(prometheus + url.replace(/^.*?\/resources/, ""))).json();
  if (answer.status !== "success") throw new Error(`${answer.error} in ${decodeURIComponent(url)}`);
  return answer;
}

/** A frame for each series at this moment, and one with no fields if there is none. */
async function framesOf(prometheus, { expr, refId }) {
  const query = new URLSearchParams({ query: expr.replaceAll("$__rate_interval", "1m") });
  const { result } = (await proxy(prometheus, `/api/v1/query?${query}`)).data;
  const fields = result.map(({ metric, value: [, value] }) => [
    { name: "Time", type: "time", values: [MOMENT] },
    { name: "Value", type: "number", labels: metric, values: [Number(value)] },
  ]);
  return (fields.length ? fields : [[]]).map((each) => data.toDataFrame({ refId, fields: each }));
}

function variableOf(model, chosen) {
  const { name, query, regex, sort, multi: isMulti, includeAll, allValue, datasource } = model;
  const value = chosen[name] ?? model.current?.value ?? "";
  const state = { name, query, regex, sort, isMulti, includeAll, allValue, datasource, value };
  return new scenes.QueryVariable({ ...state, text: value, defaultToAll: includeAll });
}

async function open({ board, prometheus, chosen }) {
  const models = board.templating.list.filter((model) => model.type !== "datasource");
  const variables = models.map((model) => variableOf(model, chosen));
  const scene = new scenes.EmbeddedScene({
    $timeRange: new scenes.SceneTimeRange(board.time),
    $variables: new scenes.SceneVariableSet({ variables }),
    body: new scenes.SceneCanvasText({ text: "" }),
  });
  const replace = (text, scoped, format) =>
    scenes.sceneGraph.interpolate(scene, text, scoped, format);
  const settings = { uid: "prometheus", meta: {}, jsonData: { httpMethod: "GET" } };
  const source = new PrometheusDatasource(settings, { replace });
  runtime.setDataSourceSrv({ get: async () => source });
  runtime.setBackendSrv({
    fetch: ({ url }) => from(proxy(prometheus, url).then((answer) => ({ data: answer }))),
  });
  const run = (target) => framesOf(prometheus, source.applyTemplateVariables(target, {}));

  const shown = { variables: {}, panels: [], marks: [] };
  for (const variable of variables) {
    await lastValueFrom(variable.validateAndUpdate());
    const { name, value, options } = variable.state;
    shown.variables[name] = { value, options: options.map((option) => option.value) };
  }
  for (const panel of board.panels.filter((each) => each.targets)) {
    shown.panels.push(await panelShown(panel, await Promise.all(panel.targets.map(run))));
  }
  for (const model of board.annotations?.list ?? []) {
    const annotation = source.annotations.prepareAnnotation(model);
    const frames = await run(annotation.target);
    const marks = await lastValueFrom(source.annotations.processEvents(annotation, frames));
    shown.marks.push(...marks.map((mark) => mark.title));
  }
  return shown;
}

async function panelShown({ type, title, targets, transformations = [] }, answers) {
  const queries = targets.map(({ legendFormat }, index) =>
    answers[index]
      .filter((frame) => frame.length)
      .map(({ fields: [, { labels, values }] }) => ({
        labels,
        name: data.renderLegendFormat(legendFormat, labels),
        value: values[0],
      })),
  );
  if (!transformations.length) return { type, title, queries };
  const response = transformV2({ data: answers.flat() }, { targets }, {});
  const frames = await lastValueFrom(data.transformDataFrame(transformations, response.data));
  const tables = frames.map((frame) =>
    frame.fields.map((field) => [data.getFieldDisplayName(field, frame), field.values]),
  );
  return { type, title, queries, tables };
}

(async () => {
  for await (const line of createInterface({ input: process.stdin })) {
    const shown = await open(JSON.parse(line)).catch((error) => ({ error: error.stack }));
    process.stdout.write(`${JSON.stringify(shown)}\n`);
  }
  process.exit();
})();
