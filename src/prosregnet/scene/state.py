"""What a module keeps in the scene, so that a saved scene brings it back."""

import json
from typing import Any, TypeAlias

import slicer

from prosregnet.errors import InputError

Node: TypeAlias = Any
"""A MRML node. Slicer's classes carry no types."""

FORMAT = 1
NO_VIEW = "vtkMRMLSliceNodeProsRegNetNone"
"""A node that names no view at all is drawn in every one, so a node for no view names this."""


class SceneState:
    """JSON values, and nodes by role, on the module's parameter node."""

    def __init__(self, scene: Any, module_name: str) -> None:
        self.scene, self._module_name = scene, module_name
        self._found: Node | None = None

    def read(self) -> dict[str, Any]:
        """What `write` was last given, or nothing in a new scene."""
        text = self._parameters().GetParameter("state")
        saved: dict[str, Any] = json.loads(text) if text else {"format": FORMAT, "values": {}}
        if saved["format"] > FORMAT:
            raise InputError("This scene was saved by a newer ProsRegNet. Update the extension to open it.")
        values: dict[str, Any] = saved["values"]
        return values

    def write(self, values: dict[str, Any]) -> None:
        self._parameters().SetParameter("state", json.dumps({"format": FORMAT, "values": values}))

    def node(self, role: str) -> Node | None:
        return self._parameters().GetNodeReference(role)

    def set_node(self, role: str, node: Node | None) -> None:
        """Roles are plain words chosen by the code, never a user's text."""
        self._parameters().SetNodeReferenceID(role, node.GetID() if node else None)

    def roles(self, prefix: str) -> list[str]:
        """Those that hold a node."""
        parameters = self._parameters()
        every = map(parameters.GetNthNodeReferenceRole, range(parameters.GetNumberOfNodeReferenceRoles()))
        return [role for role in every if role.startswith(prefix) and parameters.GetNodeReference(role)]

    def own_node(self, role: str, class_name: str, name: str, *, hidden: bool = False) -> Node:
        """The node in this role, made now if there is none. It is drawn only in the views that list it.

        A `hidden` one is a means of drawing, and is not offered in any selector.
        """
        node = self.node(role)
        if node is None:
            node = getattr(slicer, class_name)()
            node.SetName(name)
            node.SetHideFromEditors(hidden)
            self.scene.AddNode(node)
            if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLVolumeNode"):
                node.CreateDefaultDisplayNodes()
                node.GetDisplayNode().AddViewNodeID(NO_VIEW)
            self.set_node(role, node)
        return node

    def remove_node(self, role: str) -> None:
        """Take the node in this role out of the scene."""
        node = self.node(role)
        if node is None:
            return
        self.set_node(role, None)
        helpers = [node.GetNodeReference(helper) for helper in ("display", "storage")]
        for part in [node, *helpers]:
            if part is not None and part.GetScene():
                self.scene.RemoveNode(part)

    def _parameters(self) -> Node:
        if self._found and self._found.GetScene():  # The scene would search all its nodes each time.
            return self._found
        node = self.scene.GetSingletonNode(self._module_name, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self._module_name)
            node.SetName(self._module_name)
            node.SetAttribute("ModuleName", self._module_name)
            node = self.scene.AddNode(node)
        self._found = node
        return node
