const form = document.querySelector(".filters");
const search = document.getElementById("search");
const tasks = [...document.querySelectorAll("#grid tbody tr")].map((row) => ({
  row,
  details: document.getElementById(row.dataset.task),
  tags: row.dataset.tags.split(" "),
}));

function filter() {
  const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = [...form.querySelectorAll("select")].map((select) => select.value).filter(Boolean);
  let shown = 0;
  for (const task of tasks) {
    const text = () => (task.text ??= task.details.textContent.toLowerCase());
    const matches = chosen.every((tag) => task.tags.includes(tag)) && words.every((word) => text().includes(word));
    task.row.hidden = task.details.hidden = !matches;
    shown += matches;
  }
  document.getElementById("shown").value = `${shown} of ${tasks.length} tasks`;
}

function openLinked() {
  const details = document.getElementById(location.hash.slice(1));
  if (details instanceof HTMLDetailsElement) {
    details.open = true;
    details.scrollIntoView();
    details.querySelector("summary").focus();
  }
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", openLinked);
addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target !== search) {
    event.preventDefault();
    search.focus();
  }
});
filter();
openLinked();
