from ._detector import Finding as Finding
from ._detector import ImageDetector as ImageDetector
from ._files import is_image_name as is_image_name
from ._files import list_files as list_files
from ._files import list_images as list_images
from ._source import Images as Images
from ._source import SkippedImageWarning as SkippedImageWarning
from ._svdd import MomentumSVDD as MomentumSVDD
from ._transformation import TransformationNet as TransformationNet

def require_extra() -> None: ...
