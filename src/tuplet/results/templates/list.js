/** A long list of items of any height, drawn a screenful at a time as the reader comes near its end. */
function lazyList(container, draw) {
  let items = [];
  const watcher = new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && more(), { rootMargin: "800px" });
  function more() {
    const drawn = container.childElementCount;
    container.append(...items.slice(drawn, drawn + 48).map(draw));
    watcher.disconnect();
    if (container.childElementCount < items.length) watcher.observe(container.lastElementChild);
  }
  function step(by) {
    const place = [...container.children].findIndex((child) => child.contains(document.activeElement)) + by;
    if (place >= container.childElementCount) more();
    container.children[clamped(place, 0, container.childElementCount - 1)]?.focus();
  }
  onKeys(window, { ArrowDown: () => step(1), ArrowUp: () => step(-1) });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    step(1);
  });
  return (some) => {
    items = some;
    container.replaceChildren();
    more();
  };
}
