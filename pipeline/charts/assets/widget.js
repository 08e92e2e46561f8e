// The script of `_Remote` in widget.py. It sends the URL of each clicked link or changed form to the kernel, which
// draws that page into the HTML widget beside this one.
export default {
  render({ model, el, signal }) {
    const frame = () => el.closest(".etl-notebook");
    const board = () => frame()?.querySelector(".board");
    const owns = (element) => Boolean(frame()?.contains(element));

    const waiting = new Map();
    model.on("msg:custom", ({ id, snapshot }) => {
      waiting.get(id)?.(snapshot);
      waiting.delete(id);
    });
    const ask = (request) =>
      new Promise((resolve) => {
        const id = Math.random();
        waiting.set(id, resolve);
        model.send({ id, ...request });
      });

    const trail = [];
    const show = async (address, focused) => {
      board().classList.add("busy");
      await ask({ address });
      await new Promise(requestAnimationFrame);
      board().classList.remove("busy");
      const anchor = address.split("#")[1];
      ((anchor && board().querySelector(`#${anchor}`)) || board()).scrollIntoView();
      focusField(board(), focused);
    };
    const open = (address, focused) => {
      if (address !== board().dataset.address && trail.at(-1) !== board().dataset.address) {
        trail.push(board().dataset.address);
      }
      show(address, focused);
    };

    const onClick = (event) => {
      if (!owns(event.target)) return;
      const address = event.target.closest("a[href^='/']")?.getAttribute("href");
      if (address && !event.ctrlKey && !event.metaKey) {
        event.preventDefault();
        open(address);
      } else if (event.target.closest(".back") && trail.length) {
        show(trail.pop());
      }
    };
    document.addEventListener("click", onClick, { signal });
    followRows(owns, signal);
    followForms(owns, open, signal);
    watchStore(board, "The kernel", () => ask({}), () => show(board().dataset.address), signal);
    el.classList.add("etl-remote");
  },
};
