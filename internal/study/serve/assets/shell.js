
const here = () => location.pathname + location.search;
const beside = (field, kind) => field.parentElement.querySelector(kind);

// The form runs its settings on the server, and sets the article that comes back in main.
function attach(form) {
  const main = document.querySelector("main");
  const progress = form.querySelector("progress");
  const folded = form.querySelector("details");
  const [statusLine, errorLine, outdated, undo, cancel, download] =
    ["status", "error", "outdated", "undo", "cancel", "download"].map((id) => document.getElementById(id));
  const fields = [...form.querySelectorAll("input, select")];
  const phone = matchMedia("(width < 56rem)");
  const noAnswer = { error: "The lab does not answer. Is lab serve still running?" };

  // The fields go as they were typed. Only the server reads them.
  const query = () => new URLSearchParams(new FormData(form));

  // The server stops a run when its request is aborted.
  let running = null;
  let shown = { address: here(), query: query() };

  // Makes all that depends on the fields agree with them.
  function refresh() {
    const own = form.elements.scenario?.selectedOptions[0].dataset;
    for (const field of fields) {
      if (field.matches("select")) beside(field, ".about").textContent = field.selectedOptions[0].title;
      else field.placeholder = own[field.name] ?? "";
      field.ariaInvalid = String(beside(field, ".problem").textContent !== "");
    }
    if (form.elements.workload) form.elements.workload.hidden = !own.operations;
    if (download) download.search = query();
    outdated.hidden = !main.hasChildNodes() || running !== null || String(query()) === String(shown.query);
  }

  function focusProblem() {
    const wrong = form.querySelector("[aria-invalid=true]");
    if (folded?.contains(wrong)) folded.open = true;
    wrong?.focus();
  }

  function report({ error = "", problems = {} }) {
    errorLine.textContent = error;
    for (const field of fields) beside(field, ".problem").textContent = problems[field.name] ?? "";
    refresh();
    focusProblem();
  }

  function setRunning(request, status) {
    running = request;
    main.ariaBusy = statusLine.ariaBusy = String(Boolean(request));
    progress.hidden = cancel.disabled = !request;
    progress.value = 0;
    statusLine.textContent = status;
  }

  function show({ title, body, address }, asked) {
    const first = !main.hasChildNodes();
    if (first || address === shown.address) history.replaceState(null, "", address + location.hash);
    else history.pushState(null, "", address + (location.hash.startsWith("#every=") ? location.hash : ""));
    shown = { address, query: asked };
    main.innerHTML = body; // drawn by the server's templates, which escape all text
    document.title = `${title} · cdclab`;
    if (first) document.getElementById(location.hash.slice(1))?.scrollIntoView();
    else (phone.matches ? main : document.body).scrollIntoView();
    followAddress();
  }

  async function run() {
    running?.abort();
    const [request, asked, began] = [new AbortController(), query(), performance.now()];
    setRunning(request, "starting");
    report({});
    let last = noAnswer;
    try {
      const response = await fetch(`${location.pathname}?${asked}`, { method: "POST", signal: request.signal });
      for await (const message of messages(response)) {
        if (running !== request) return;
        if (!message.status) last = message;
        statusLine.textContent = message.status ?? "";
        progress.value = message.done ?? 0;
      }
    } catch {
      // Either the run was cancelled, or the lab has gone.
    }
    if (running !== request) return;
    setRunning(null, last.body ? `Ran in ${((performance.now() - began) / 1000).toFixed(1)} s.` : "");
    if (last.body) show(last, asked);
    report(last);
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    document.getElementById("ignored")?.remove();
    run();
  });
  form.addEventListener("input", ({ target }) => {
    // A problem is of the value that was sent, in the scenario that was chosen.
    for (const field of target.name === "scenario" ? fields : [target]) beside(field, ".problem").textContent = "";
    refresh();
  });
  cancel.addEventListener("click", () => {
    running.abort();
    setRunning(null, "Cancelled.");
    refresh();
    form.elements.run.focus();
  });
  undo.addEventListener("click", () => {
    for (const field of fields) field.value = shown.query.get(field.name);
    report({});
    form.elements.run.focus();
  });
  // A plain link would fail without saying which setting is wrong.
  download?.addEventListener("click", async (event) => {
    event.preventDefault();
    const { href } = download;
    const failure = await fetch(href).then((response) => (response.ok ? null : response.json())).catch(() => noAnswer);
    report(failure ?? {});
    if (!failure) Object.assign(document.createElement("a"), { href, download: "" }).click();
  });
  addEventListener("popstate", () => {
    if (here() !== shown.address) location.reload();
  });

  if (folded && phone.matches) folded.open = fields.some((field) => folded.contains(field) && field.value);
  refresh();
  focusProblem();
  if ("start" in form.dataset) run();
}

// The answer to a run is a line of JSON for each message.
async function* messages(response) {
  if (!response.ok) return yield { error: await response.text() };
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

document.querySelectorAll("#settings").forEach(attach);
