// The script of the report, the served dashboards and the notebooks' dashboards. A notebook can hold several
// dashboards, so `owns(element)` says whether an element belongs to this one.

// A click anywhere on a row follows its link, unless the user was selecting text.
function followRows(owns, signal) {
  const onClick = ({ target }) => {
    if (owns(target) && !target.closest("a") && getSelection().isCollapsed) {
      target.closest(".leads")?.querySelector("a").click();
    }
  };
  document.addEventListener("click", onClick, { signal });
}

// Changing a field calls `open` with the form's `data-target` URL plus the fields' values, and with the name of the
// field to focus on the new page. Browsers report a change at every key pressed in a menu or a date. So a change made
// with keys waits for Enter, or for the focus to leave the form. One made with the mouse counts at once.
function followForms(owns, open, signal) {
  let lastKeyAt = -Infinity;
  let waitingForm = null;
  const send = (form, focused) => {
    if (!form.checkValidity()) return;
    waitingForm = null;
    const url = new URL(form.dataset.target, location.href);
    for (const [name, value] of new FormData(form)) {
      if (value) url.searchParams.set(name, value);
      else url.searchParams.delete(name);
    }
    open(url.pathname + url.search + url.hash, focused);
  };
  const onChange = ({ target }) => {
    if (!owns(target) || !target.form) return;
    const isByKey = performance.now() - lastKeyAt < 200 && target.type !== "search";
    if (isByKey) waitingForm = target.form;
    else send(target.form, document.activeElement?.name);
  };
  const onLeave = ({ target, relatedTarget }) => {
    const hasLeft = waitingForm && target.form === waitingForm && relatedTarget?.form !== waitingForm;
    if (hasLeft) send(waitingForm, relatedTarget?.name);
  };
  // Typing in a search box waits for Enter. Clearing it with its ✕, or picking a suggestion, counts at once.
  const onInput = (event) => {
    const isTyped = event.inputType && event.inputType !== "insertReplacementText";
    if (event.target.type === "search" && !isTyped) onChange(event);
  };
  document.addEventListener("change", onChange, { signal });
  document.addEventListener("input", onInput, { signal });
  const onKey = (event) => {
    const { key, target } = event;
    if (!owns(target) || !target.form) return;
    // These keys open a menu or a calendar, or close it on a choice, which counts at once.
    const isChoosing = key === "Enter" || key === " " || event.altKey;
    lastKeyAt = isChoosing ? -Infinity : performance.now();
    if (key === "Enter" && (target.matches("input") || target.form === waitingForm)) {
      event.preventDefault();
      send(target.form, target.name);
    }
  };
  // Listen in the capture phase, or JupyterLab handles Enter first and this never sees it.
  document.addEventListener("keydown", onKey, { signal, capture: true });
  document.addEventListener("pointerdown", () => (lastKeyAt = -Infinity), { signal });
  document.addEventListener("focusout", onLeave, { signal });
}

function focusField(board, name) {
  if (name) board.querySelector(`[name="${name}"]`)?.focus({ preventScroll: true });
}

// Asks every two seconds for the store's newest snapshot, and shows a banner if the page was drawn from an older one or
// if no answer comes. `source` names who is asked, such as "The kernel".
async function watchStore(findBoard, source, askSnapshot, redraw, signal) {
  const say = (words, label) => {
    const alert = findBoard()?.querySelector(".alert");
    if (!alert || (alert.firstChild?.textContent ?? "") === words) return;
    const button = Object.assign(document.createElement("button"), { textContent: label, onclick: redraw });
    alert.replaceChildren(...(label ? [words, button] : words ? [words] : []));
  };
  const silence = () => say(`${source} does not answer, so this page may be out of date.`);
  while (!signal?.aborted) {
    await new Promise((resolve) => setTimeout(resolve, 2000));
    if (document.hidden) continue;
    const patience = setTimeout(silence, 6000);
    try {
      if ((await askSnapshot()) === findBoard()?.dataset.snapshot) say("");
      else say("The store has changed, so this page is out of date.", "Show the new data");
    } catch {
      silence();
    }
    clearTimeout(patience);
  }
}

function startServedPage() {
  const board = document.querySelector(".board");
  const open = (address, focused) => {
    sessionStorage.setItem("focused", focused ?? "");
    board.classList.toggle("busy", address.split("#")[0] !== location.pathname + location.search);
    location.assign(address);
  };
  const askSnapshot = async () => {
    const response = await fetch("snapshot", { redirect: "error" });
    if (!response.ok) throw new Error(response.statusText);
    return response.text();
  };
  followRows(() => true);
  followForms(() => true, open);
  watchStore(() => board, "The dashboard's server", askSnapshot, () => location.reload());
  // After Back, the browser restores the fields as the user left them. Reset them to match the data on the page.
  addEventListener("pageshow", () => {
    board.classList.remove("busy");
    for (const form of document.forms) form.reset();
    focusField(board, sessionStorage.getItem("focused"));
    sessionStorage.removeItem("focused");
  });
}

function startReport() {
  followRows(() => true);
  const unfold = (hash) => {
    const fold = hash ? document.getElementById(hash.slice(1)) : null;
    if (!fold?.matches("details")) return;
    fold.open = true;
    fold.scrollIntoView();
  };
  // Clicking the link to the current `#hash` again fires no `hashchange`, so clicks are watched too.
  document.addEventListener("click", ({ target }) => unfold(target.closest("a[href^='#']")?.hash));
  addEventListener("hashchange", () => unfold(location.hash));
  unfold(location.hash);
}
