// To the search, a leading dash means "without this word", so --full-refresh would find nothing.
document.querySelector(".md-search__input").addEventListener("input", ({ target }) => {
  if (/--\w/.test(target.value)) target.value = target.value.replace(/(^|\s)--(?=\w)/g, "$1");
});
