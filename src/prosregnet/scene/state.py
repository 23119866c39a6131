"""What a module keeps in the scene, so that a saved scene brings it back."""

import json
from typing import Any, TypeAlias

import slicer

from prosregnet.errors import InputError

Node: TypeAlias = Any
"""A MRML node. Slicer's classes carry no types."""

FORMAT = 1


class SceneState:
    """JSON values, and nodes by role, on the module's parameter node."""

    def __init__(self, module_name: str) -> None:
        self._module_name = module_name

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

    def own_node(self, role: str, class_name: str, name: str) -> Node:
        """The node in this role, made now if there is none."""
        node = self.node(role)
        if node is None:
            node = slicer.mrmlScene.AddNewNodeByClass(class_name, name)
            if node.IsA("vtkMRMLDisplayableNode") and not node.IsA("vtkMRMLVolumeNode"):
                node.CreateDefaultDisplayNodes()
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
                slicer.mrmlScene.RemoveNode(part)

    def _parameters(self) -> Node:
        node = slicer.mrmlScene.GetSingletonNode(self._module_name, "vtkMRMLScriptedModuleNode")
        if node is None:
            node = slicer.vtkMRMLScriptedModuleNode()
            node.SetSingletonTag(self._module_name)
            node.SetName(self._module_name)
            node.SetAttribute("ModuleName", self._module_name)
            node = slicer.mrmlScene.AddNode(node)
        return node
