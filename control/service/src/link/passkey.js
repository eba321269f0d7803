// Runs in the console of a browser on WhatsApp Web. A browser uses a passkey only after a click.
// The service joins these lines into one, so a comment must have its line to itself.

/** @param {string} options The server's request options, in base64. */
(options) => {
  const [button, box] = [document.createElement("button"), document.createElement("textarea")];
  button.textContent = "Use my passkey to link waxwing";
  button.style.cssText = "font-size:2em;margin:1em;padding:1em;border:solid;cursor:pointer";
  box.style.cssText = "display:block;margin:1em;width:80%;height:16em;border:solid";
  button.onclick = async () => {
    try {
      const publicKey = PublicKeyCredential.parseRequestOptionsFromJSON(JSON.parse(atob(options)));
      box.value = JSON.stringify(await navigator.credentials.get({ publicKey }));
      button.textContent = "Copy the text below, and paste it into waxwing";
      box.select();
    } catch (error) {
      button.textContent = `Try again: ${error}`;
    }
  };
  document.body.replaceChildren(button, box);
};
