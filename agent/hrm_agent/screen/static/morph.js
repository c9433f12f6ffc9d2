// Brings a part of the page up to date in place, so that focus, scrolling and loaded pictures survive.

export function morph(present, wanted) {
  const nodes = [...wanted.childNodes];
  nodes.forEach((node, index) => {
    const old = present.childNodes[index];
    if (!old) present.append(node);
    else if (!alike(old, node)) old.replaceWith(node);
    else if (old.nodeType !== Node.ELEMENT_NODE) {
      if (old.nodeValue !== node.nodeValue) old.nodeValue = node.nodeValue;
    } else if (!old.isEqualNode(node)) {
      copyAttributes(old, node);
      morph(old, node);
    }
  });
  while (present.childNodes.length > nodes.length) present.lastChild.remove();
}

// A picture is replaced whole: while it loaded, the last swallow would show under this one's landmarks.
function alike(old, node) {
  const same = (name) => old.getAttribute?.(name) === node.getAttribute?.(name);
  return old.nodeName === node.nodeName && same("src") && same("data-landmark");
}

function copyAttributes(old, node) {
  for (const name of old.getAttributeNames()) if (!node.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of node.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}
