// A table that is wider than the screen says so. Otherwise a number that is cut off could be misread.
for (const box of document.querySelectorAll(".scroll")) {
  const hint = document.createElement("p");
  hint.className = "quiet sideways";
  hint.textContent = "Scroll sideways for the rest of the table →";
  box.before(hint);
  const update = () => {
    hint.hidden = box.scrollWidth <= box.clientWidth + 1;
    box.classList.toggle("more-left", box.scrollLeft > 1);
    box.classList.toggle("more-right", box.scrollLeft + box.clientWidth < box.scrollWidth - 1);
  };
  box.addEventListener("scroll", update);
  new ResizeObserver(update).observe(box);
  update();
}
