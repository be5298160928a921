// Filters the results. Without this script the page shows them all.
const filter = document.getElementById("filter");
const buttons = [...document.querySelectorAll(".controls button")];
const results = [...document.querySelectorAll(".result, .problem")];
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

function update() {
  const words = filter.value.toLowerCase().split(/\s+/);
  const verdicts = buttons.filter(isPressed).map((button) => button.dataset.verdict);
  for (const result of results) {
    const isNamed = words.every((word) => result.dataset.words.toLowerCase().includes(word));
    result.hidden = !isNamed || (verdicts.length > 0 && !verdicts.includes(result.dataset.verdict));
  }
  for (const group of document.querySelectorAll(".group")) {
    group.hidden = !group.querySelector(".problem:not([hidden])");
  }
  document.getElementById("none").hidden = results.some((result) => !result.hidden);
}

filter.addEventListener("input", update);
for (const button of buttons) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", String(!isPressed(button)));
    update();
  });
}
document.querySelector(".controls").hidden = false;
