"""The widget "Inspect cells": the steps Cells and Check."""
