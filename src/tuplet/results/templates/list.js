/**
 * A long list of items of any height, drawn a screenful at a time as the reader comes near its end.
 * `draw(item)` makes an element. The result is a function that shows some items in place of the last ones.
 */
function lazyList(container, draw) {
  const SCREENFUL = 48; // items
  let items = [];
  const watcher = new IntersectionObserver((entries) => {
    if (entries.some((entry) => entry.isIntersecting)) drawMore();
  }, { rootMargin: "800px" });

  function drawMore() {
    const drawn = container.childElementCount;
    container.append(...items.slice(drawn, drawn + SCREENFUL).map(draw));
    watcher.disconnect();
    if (container.childElementCount < items.length) watcher.observe(container.lastElementChild);
  }

  function step(by) {
    const focused = [...container.children].findIndex((child) => child.contains(document.activeElement));
    const place = focused + by;
    if (place >= container.childElementCount) drawMore();
    container.children[clamped(place, 0, container.childElementCount - 1)]?.focus();
  }

  onKeys(window, { ArrowDown: () => step(1), ArrowUp: () => step(-1) });
  byId("search").addEventListener("keydown", (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    step(1);
  });
  return (newItems) => {
    items = newItems;
    container.replaceChildren();
    drawMore();
  };
}
