// The parts of the page, from top to bottom. Each module exports a `panel`:
//
//   id, class       of the element that it draws into, which is hidden while empty
//   place           "details" for a card in the last row; "overview" for the page of all
//                   evaluations; "everywhere". By default it spans the page of one evaluation
//   parameters      its keys in the address, whose texts are in `scene.wanted`. A button, select or
//                   input with one of them as its `name` sets it; `linkTo` and `choose` set several
//   viewParameters  the same, for keys that `api/v1/view` takes too
//   stale(scene)    those of its parameters that do not apply to this view. They leave the address
//   load(scene)     asks the API, with `ask`, at each refresh and whenever a parameter changes
//   draw(scene, loaded)  its content, or nothing. `scene.view` may be missing
//   drawn(scene)    runs once that content is in the document
//   on              handlers of events inside it, by type: `(event, scene) => ...`
//
// Every stylesheet in this folder is part of the page.

import { IS_LIVE } from "./data.js";

export const PANELS = (
  await Promise.all([
    import("./overview.js"),
    import("./target.js"),
    import("./provenance.js"),
    import("./notices.js"),
    import("./incidents.js"),
    import("./period-picker.js"),
    import("./post-mortem.js"),
    import("./narrowing.js"),
    import("./overall.js"),
    import("./headline.js"),
    import("./causes.js"),
    // A report is read for what happened, and the live page for what is happening.
    !IS_LIVE && import("./past-incidents.js"),
    import("./quality.js"),
    import("./period.js"),
    import("./long-view.js"),
    import("./cohorts.js"),
    import("./checks.js"),
    import("./classes.js"),
    import("./confusions.js"),
    import("./examples.js"),
    import("./automation.js"),
    import("./versus.js"),
    import("./money.js"),
    import("./explorer.js"),
    import("./curves.js"),
    import("./segments.js"),
    IS_LIVE && import("./past-incidents.js"),
    import("./export.js"),
    import("./pipeline.js"),
  ])
)
  .filter(Boolean)
  .map(({ panel }) => panel);
