"""The products, one module each. Each module's `PRODUCT` is found here by its being there."""

import importlib
import pkgutil
from functools import cache

from edged.products.product import Product


@cache
def all_products() -> dict[str, Product]:
    names = [found.name for found in pkgutil.iter_modules(__path__)]
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    products = [module.PRODUCT for module in modules if hasattr(module, "PRODUCT")]
    return {product.name: product for product in products}
