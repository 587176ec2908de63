// The map viewer. Without it, and on paper, the page shows the same layers as still figures.
(() => {
  "use strict";
  const viewer = document.querySelector(".viewer");
  const one = (selector) => viewer.querySelector(selector);
  const all = (selector) => [...viewer.querySelectorAll(selector)];
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
  const frame = one(".frame"), swipe = one(".swipe"), bar = one(".scale"), form = one("form");
  const [width, height, aspect, metres] =
    ["width", "height", "aspect", "metres"].map((name) => Number(viewer.dataset[name]));
  const LARGEST_PIXEL = 48; // On the screen, at the highest zoom.
  const LONGEST_BAR = 140;

  // The centre is in shares of the map's width and height, and the swipe in those of the frame.
  const view = { zoom: 1, x: 0.5, y: 0.5, swipe: 0.3 };

  // Where the whole map lies, in screen pixels from the frame's corner.
  function placement() {
    const box = frame.getBoundingClientRect();
    const fitted = Math.min(box.width, box.height * aspect);
    const across = fitted * view.zoom, down = across / aspect;
    const left = box.width / 2 - view.x * across, top = box.height / 2 - view.y * down;
    return { box, fitted, across, down, left, top };
  }

  function draw() {
    const { box, across, down } = placement();
    if (!box.width) return; // The page is being printed.
    const inside = (centre, half) => (half >= 0.5 ? 0.5 : clamp(centre, half, 1 - half));
    view.x = inside(view.x, box.width / 2 / across);
    view.y = inside(view.y, box.height / 2 / down);
    const { left, top } = placement(), perX = width / across, perY = height / down;
    const shown = [-left * perX, -top * perY, box.width * perX, box.height * perY];
    for (const svg of all("svg")) svg.setAttribute("viewBox", shown.join(" "));
    const gaps = [top, box.width - left - across, box.height - top - down, left];
    const inset = gaps.map((gap) => `${Math.max(gap, 0)}px`).join(" ");
    for (const ground of all(".ground")) ground.style.inset = inset;
    frame.classList.toggle("zoomed", view.zoom > 1);
    swipe.style.left = `${100 * view.swipe}%`;
    swipe.setAttribute("aria-valuenow", Math.round(100 * view.swipe));
    one(".beside").style.clipPath = `inset(0 ${100 - 100 * view.swipe}% 0 0)`;
    if (bar) drawScale(metres * perX);
  }

  function drawScale(metresPerPixel) {
    const most = LONGEST_BAR * metresPerPixel, decade = 10 ** Math.floor(Math.log10(most));
    const length = decade * ([5, 2].find((factor) => decade * factor <= most) ?? 1);
    const [unit, size] = length >= 1000 ? ["km", 1000] : length >= 1 ? ["m", 1] : ["cm", 0.01];
    bar.style.width = `${length / metresPerPixel}px`;
    bar.textContent = `${Number((length / size).toPrecision(1))} ${unit}`;
  }

  // The place under the pointer stays there. A factor of 0 shows the whole map.
  function zoomBy(factor, pointer) {
    const { box, fitted, across, down } = placement(), before = view.zoom;
    view.zoom = clamp(before * factor, 1, Math.max((LARGEST_PIXEL * width) / fitted, 4));
    if (pointer) {
      const share = 1 - before / view.zoom;
      view.x += (share * (pointer.clientX - box.left - box.width / 2)) / across;
      view.y += (share * (pointer.clientY - box.top - box.height / 2)) / down;
    }
    draw();
  }

  function panBy(right, lower) {
    const { across, down } = placement();
    view.x -= right / across;
    view.y -= lower / down;
    draw();
  }

  function swipeTo(share) {
    view.swipe = clamp(share, 0, 1);
    draw();
  }

  function showLayers() {
    const chosen = new FormData(form), shown = chosen.get("shown");
    const beside = chosen.get("beside") === shown ? "" : chosen.get("beside");
    const visible = [shown, beside, ...chosen.getAll("overlay")];
    one(".shown use").setAttribute("href", `#layer-${shown}`);
    one(".beside").hidden = swipe.hidden = !beside;
    if (beside) {
      one(".beside use").setAttribute("href", `#layer-${beside}`);
      all(".swipe span").forEach((tag, side) => {
        tag.textContent = document.getElementById(`layer-${side ? shown : beside}`).dataset.name;
      });
    }
    for (const part of all("[data-layer]")) {
      part.toggleAttribute("hidden", !visible.includes(part.dataset.layer));
    }
  }

  // One pointer drags the map or the swipe, and two pinch.
  const pointers = new Map();
  let isSwiping = false;
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  frame.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.closest("button")) return;
    isSwiping = !pointers.size && swipe.contains(event.target);
    pointers.set(event.pointerId, event);
    frame.setPointerCapture(event.pointerId);
  });
  frame.addEventListener("pointermove", (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const other = [...pointers.values()].find((pointer) => pointer !== event);
    if (other) {
      zoomBy(gap(event, other) / (gap(last, other) || 1), other);
    } else if (isSwiping) {
      const { box } = placement();
      swipeTo((event.clientX - box.left) / box.width);
    } else {
      panBy(event.clientX - last.clientX, event.clientY - last.clientY);
    }
  });
  for (const type of ["pointerup", "pointercancel"]) {
    frame.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  // The browser would otherwise take two fingers for scrolling.
  frame.addEventListener("touchmove", (event) => {
    if (event.touches.length > 1 && event.cancelable) event.preventDefault();
  }, { passive: false });
  frame.addEventListener("dblclick", (event) => {
    if (!event.target.closest("button")) zoomBy(event.shiftKey ? 0.5 : 2, event);
  });

  // The wheel scrolls the page, unless the reader chose the map and there is something to zoom.
  frame.addEventListener("wheel", (event) => {
    const isChosen = frame.contains(document.activeElement);
    const canZoom = event.deltaY < 0 || view.zoom > 1;
    if (!(event.ctrlKey || event.metaKey || (isChosen && canZoom))) return;
    event.preventDefault();
    zoomBy(2 ** clamp(-event.deltaY / (event.deltaMode ? 6 : 200), -1, 1), event);
  }, { passive: false });

  frame.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    const arrow =
      { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (factor !== undefined) zoomBy(factor);
    else if (arrow?.[0] && event.target === swipe) swipeTo(view.swipe + 0.05 * arrow[0]);
    else if (arrow && view.zoom > 1) panBy(-80 * arrow[0], -80 * arrow[1]);
    else if (event.key === "Escape") event.target.blur();
    else return;
    event.preventDefault();
  });

  for (const button of all(".zoom button")) {
    button.addEventListener("click", () => zoomBy(Number(button.value)));
  }
  form.addEventListener("change", showLayers);
  document.body.classList.add("has-viewer");
  viewer.hidden = false;
  showLayers();
  draw();
  new ResizeObserver(draw).observe(frame);
})();
