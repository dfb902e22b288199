const form = document.getElementById("filters");
const cards = [...document.querySelectorAll(".card")];

function filter() {
  const wanted = form.elements;
  const text = wanted.text.value.toLowerCase();
  for (const card of cards) {
    const fits = ["lane", "state", "pull"].every((name) => ["", card.dataset[name]].includes(wanted[name].value));
    card.hidden = !(fits && card.firstElementChild.textContent.toLowerCase().includes(text));
  }
  wanted.shown.value = `${cards.filter((card) => !card.hidden).length} of ${cards.length}`;
}

if (form) {
  form.addEventListener("input", filter);
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const mark of document.querySelectorAll(".timeline button")) {
    // A commit that only failed tests has no finding to show.
    const hasFindings = cards.some((card) => card.dataset.pull === mark.dataset.pull);
    mark.addEventListener("click", () => {
      if (hasFindings) {
        form.reset();
        form.elements.pull.value = mark.dataset.pull;
        filter();
      }
      document.getElementById(hasFindings ? "findings" : "range").scrollIntoView();
    });
  }
  filter();
}
