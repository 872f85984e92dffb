// Only the drop zone and one shortcut need a script. The rest is links and forms.
const byId = (id) => document.getElementById(id);

function offerNoToTheRest(button) {
  button.hidden = false;
  button.onclick = () => {
    for (const no of button.form.querySelectorAll('input[value="0"]')) {
      no.checked ||= !button.form.elements[no.name].value;
    }
  };
}

function acceptExports(form) {
  const { file: picker, timezone } = form.elements;
  const questions = [...byId("questions").querySelectorAll("input")];
  const bar = form.querySelector("progress");
  let file, timer;

  function show(stage, share) {
    if (byId("stage").textContent !== stage) byId("stage").textContent = stage;
    byId("working").hidden = !stage;
    if (share) bar.value = share;
    else bar.removeAttribute("value");
  }

  function finish(request) {
    clearInterval(timer);
    timer = null;
    if (request.status === 200) return location.assign("import");
    const answer = request.response ?? { error: "The file could not be sent. Is it a folder, or has the app stopped?" };
    show("");
    picker.disabled = false;
    picker.value = "";
    byId("problem").textContent = answer.error;
    if (answer.needs) {
      const asked = form.elements[answer.needs];
      byId("questions").hidden = asked.parentElement.hidden = false;
      if (asked === timezone) asked.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
      asked.focus();
    }
  }

  function watchReading() {
    show(`Reading ${file.name}…`);
    timer = setInterval(async () => {
      const share = await (await fetch("progress")).json();
      if (timer) show(`Reading ${file.name}…`, share);
    }, 500);
  }

  function choose(chosen) {
    if (!chosen || picker.disabled) return;
    file = chosen;
    byId("questions").hidden = true; // The answers were about another file.
    for (const question of questions) {
      question.value = "";
      question.parentElement.hidden = true;
    }
    send();
  }

  function send() {
    if (!file || picker.disabled) return;
    const answers = questions.map(({ name, value }) => [name, value]);
    picker.disabled = true;
    byId("problem").textContent = "";
    const request = new XMLHttpRequest(); // fetch() reports no upload progress.
    request.open("POST", `upload?${new URLSearchParams([["name", file.name], ...answers])}`);
    request.responseType = "json";
    request.upload.onprogress = (event) => show(`Copying ${file.name}…`, event.loaded / event.total);
    request.upload.onload = watchReading;
    request.onloadend = () => finish(request);
    request.send(file);
  }

  picker.onchange = () => choose(picker.files[0]);
  form.onsubmit = (event) => {
    event.preventDefault();
    send();
  };
  // Anywhere on the page, or a near miss would make the browser open the file.
  document.ondragover = (event) => {
    event.preventDefault();
    form.classList.add("over");
  };
  document.ondragleave = () => form.classList.remove("over");
  document.ondrop = (event) => {
    event.preventDefault();
    form.classList.remove("over");
    if (event.dataTransfer.files.length > 1) byId("problem").textContent = "Drop one file at a time, or a zip of them all.";
    else choose(event.dataTransfer.files[0]);
  };
}

if (byId("rest")) offerNoToTheRest(byId("rest"));
if (byId("upload")) acceptExports(byId("upload"));
