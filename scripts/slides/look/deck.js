window.MathJax = {
  loader: { load: ["input/tex", "output/chtml", "a11y/assistive-mml"] },
  chtml: { matchFontHeight: false, scale: 1.12 }, // a hidden slide has no height to match
};

Reveal.initialize({
  width: 1280, height: 720, margin: 0, center: false, transition: "none", backgroundTransition: "none",
  hash: true, slideNumber: "c/t", controls: false, scrollActivationWidth: null,
  pdfSeparateFragments: false, plugins: [RevealNotes],
});

// Tab must not reach a slider on another slide.
const focusOnPresent = () => Reveal.getSlides().forEach(slide => (slide.inert = !Reveal.isOverview() && slide !== Reveal.getCurrentSlide()));
for (const change of ["ready", "slidechanged", "overviewshown", "overviewhidden"]) Reveal.on(change, focusOnPresent);

// A slider has the arrows while it has the focus. A click or a clicker gives them back.
for (const slider of document.querySelectorAll(".slider-control input")) {
  slider.addEventListener("pointerup", () => slider.blur());
  slider.addEventListener("keydown", event => {
    if (!["PageUp", "PageDown", " ", "Escape"].includes(event.key)) return;
    event.preventDefault();
    slider.blur();
    if (event.key !== "Escape") event.key === "PageUp" ? Reveal.prev() : Reveal.next();
  });
}
