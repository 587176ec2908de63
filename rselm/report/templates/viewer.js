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

  // The centre is in shares of the map's width and height. The swipe is a share of the part of the
  // map that the frame shows, since a tall map leaves the frame's sides empty.
  const view = { zoom: 1, x: 0.5, y: 0.5, swipe: 0.3 };
  const answer = one(".answer");
  let asked = null; // The place that the answer is about, in shares of the map.

  // Where the whole map lies, in screen pixels from the frame's corner.
  function placement() {
    const box = frame.getBoundingClientRect();
    const fitted = Math.min(box.width, box.height * aspect);
    const across = fitted * view.zoom, down = across / aspect;
    const left = box.width / 2 - view.x * across, top = box.height / 2 - view.y * down;
    const start = Math.max(left, 0), span = Math.min(across, box.width);
    return { box, fitted, across, down, left, top, start, span };
  }

  function draw() {
    const { box, across, down } = placement();
    if (!box.width) return; // The page is being printed.
    const inside = (centre, half) => (half >= 0.5 ? 0.5 : clamp(centre, half, 1 - half));
    view.x = inside(view.x, box.width / 2 / across);
    view.y = inside(view.y, box.height / 2 / down);
    const { left, top, start, span } = placement(), perX = width / across, perY = height / down;
    const shown = [-left * perX, -top * perY, box.width * perX, box.height * perY];
    for (const svg of all("svg")) svg.setAttribute("viewBox", shown.join(" "));
    const gaps = [top, box.width - left - across, box.height - top - down, left];
    const inset = gaps.map((gap) => `${Math.max(gap, 0)}px`).join(" ");
    for (const ground of all(".ground")) ground.style.inset = inset;
    frame.classList.toggle("zoomed", view.zoom > 1);
    const line = start + view.swipe * span;
    swipe.style.left = `${line}px`;
    swipe.setAttribute("aria-valuenow", Math.round(100 * view.swipe));
    one(".beside").style.clipPath = `inset(0 ${box.width - line}px 0 0)`;
    if (bar) drawScale(metres * perX);
    answer.hidden = !asked;
    if (asked) drawAnswer(left + asked.x * across, top + asked.y * down, box);
  }

  // The answer lies above its place, and within the frame's sides.
  function drawAnswer(x, y, box) {
    answer.style.left = 0;
    const { offsetWidth: wide, offsetHeight: high } = answer, isBelow = y < high + 12;
    const from = x < 0 || x > box.width ? x - wide / 2 : clamp(x - wide / 2, 0, box.width - wide);
    answer.classList.toggle("below", isBelow);
    answer.style.left = `${from}px`;
    answer.style.top = `${isBelow ? y : y - high}px`;
    answer.style.setProperty("--tip", `${x - from}px`);
  }

  // The colour of one pixel of a stored picture, as red, green, blue and opacity.
  async function colourAt(stored, point) {
    const image = new Image(), wide = stored.width.baseVal.value, high = stored.height.baseVal.value;
    image.src = stored.getAttribute("href");
    await image.decode();
    const column = Math.floor((point.x / wide) * image.width);
    const row = Math.floor((point.y / high) * image.height);
    const canvas = document.createElement("canvas").getContext("2d");
    canvas.drawImage(image, column, row, 1, 1, 0, 0, 1, 1);
    return canvas.getImageData(0, 0, 1, 1).data;
  }

  // Name the class or the value at a place of the frame. Over the scene, the main map is asked.
  async function ask(x, y) {
    const { across, down, left, top, start, span } = placement();
    const place = { x: (x - left) / across, y: (y - top) / down };
    const isBeside = !swipe.hidden && x < start + view.swipe * span;
    const layers = [isBeside ? ".beside use" : ".shown use", ".shown use"]
      .map((use) => document.querySelector(one(use).getAttribute("href")));
    const layer = layers.find((item) => item.dataset.meanings) ?? document.getElementById("layer-0");
    const isInside = Math.min(place.x, place.y) >= 0 && Math.max(place.x, place.y) < 1;
    if (isInside) {
      const point = new DOMPoint(place.x * width, place.y * height)
        .matrixTransform(layer.transform.baseVal.getItem(0).matrix);
      const mask = document.querySelector(`#${layer.id}-mask image`);
      const colour = await colourAt(layer.querySelector("image"), point);
      const isMapped = colour[3] && (!mask || (await colourAt(mask, point))[0]);
      const meanings = JSON.parse(layer.dataset.meanings);
      answer.textContent = isMapped ? meaningOf(colour, meanings, layer.dataset.name) : "not mapped";
    }
    asked = isInside ? place : null;
    draw();
  }

  function meaningOf(colour, { colours, names, low, high }, field) {
    const gaps = colours.map((hex) => Math.hypot(
      ...[0, 1, 2].map((at) => parseInt(hex.slice(1 + 2 * at, 3 + 2 * at), 16) - colour[at])));
    const least = Math.min(...gaps);
    if (names) return names.filter((_, at) => gaps[at] === least).join(" or ");
    const share = gaps.indexOf(least) / (gaps.length - 1);
    const digits = clamp(1 - Math.floor(Math.log10(high - low)), 0, 12);
    const value = (low + share * (high - low)).toFixed(digits);
    return `${field}: ${{ 0: `${value} or less`, 1: `${value} or more` }[share] ?? `about ${value}`}`;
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
  let isSwiping = false, pressed = null;
  const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
  frame.addEventListener("pointerdown", (event) => {
    if (event.button || event.target.closest("button")) return;
    isSwiping = !pointers.size && swipe.contains(event.target);
    pressed = pointers.size || isSwiping ? null : event;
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
      const { box, start, span } = placement();
      swipeTo((event.clientX - box.left - start) / span);
    } else {
      panBy(event.clientX - last.clientX, event.clientY - last.clientY);
    }
  });
  for (const type of ["pointerup", "pointercancel"]) {
    frame.addEventListener(type, (event) => pointers.delete(event.pointerId));
  }
  frame.addEventListener("pointerup", (event) => {
    const { box } = placement();
    if (pressed && gap(pressed, event) < 5) ask(event.clientX - box.left, event.clientY - box.top);
    pressed = null;
  });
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
    const { box } = placement();
    const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key];
    const arrow =
      { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (factor !== undefined) zoomBy(factor);
    else if (arrow?.[0] && event.target === swipe) swipeTo(view.swipe + 0.05 * arrow[0]);
    else if (arrow && view.zoom > 1) panBy(-80 * arrow[0], -80 * arrow[1]);
    else if (event.key === "Enter" && event.target === frame) ask(box.width / 2, box.height / 2);
    else if (event.key === "Escape") event.target.blur();
    else return;
    event.preventDefault();
  });

  for (const button of all(".zoom button")) {
    button.addEventListener("click", () => zoomBy(Number(button.value)));
  }
  const forget = () => {
    asked = null;
    draw();
  };
  // The slider stands in for the buttons of the years, so touching it also leaves any other layer.
  for (const type of ["input", "click"]) {
    one(".years input")?.addEventListener(type, ({ target }) => {
      form.elements.shown.value = target.value;
      showLayers();
    });
  }
  frame.addEventListener("blur", forget);
  form.addEventListener("change", forget);
  form.addEventListener("change", showLayers);
  document.body.classList.add("has-viewer");
  viewer.hidden = false;
  showLayers();
  draw();
  new ResizeObserver(draw).observe(frame);
})();
