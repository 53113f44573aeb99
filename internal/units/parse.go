package units

import (
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// product is a number times words raised to powers.
type product struct {
	scale  float64
	powers map[string]float64
}

func (p product) times(q product, sign float64) product {
	result := product{scale: p.scale * math.Pow(q.scale, sign), powers: map[string]float64{}}
	maps.Copy(result.powers, p.powers)
	for word, power := range q.powers {
		if result.powers[word] += sign * power; result.powers[word] == 0 {
			delete(result.powers, word)
		}
	}
	return result
}

func (p product) raised(exponent float64) product {
	result := product{scale: math.Pow(p.scale, exponent), powers: map[string]float64{}}
	for word, power := range p.powers {
		result.powers[word] = power * exponent
	}
	return result
}

var (
	symbols = strings.NewReplacer("%", " percent ", "‰", " permille ", "×", "*", "·", "*", "^", "**", "°", "degree",
		",", "", " per ", "/", "//", "/")
	superscripts = strings.NewReplacer("⁻", "-", "⁰", "0", "¹", "1", "²", "2", "³", "3", "⁴", "4", "⁵", "5", "⁶", "6",
		"⁷", "7", "⁸", "8", "⁹", "9")
	superscript = regexp.MustCompile(`⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+`)
	squares     = regexp.MustCompile(`\b(?:square|sq) +([a-zA-Z_]\w*)|([a-zA-Z_]\w*) +squared`)
	cubes       = regexp.MustCompile(`\bcubic +([a-zA-Z_]\w*)|([a-zA-Z_]\w*) +cubed`)
	token       = regexp.MustCompile(`(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_][\pL\d_]*|\*\*|\S`)
	word        = regexp.MustCompile(`^[\pL_]`)
)

func parse(text string) (product, bool) {
	text = symbols.Replace(text)
	text = squares.ReplaceAllString(text, "$1$2**2")
	text = cubes.ReplaceAllString(text, "$1$2**3")
	text = superscript.ReplaceAllStringFunc(text, func(power string) string { return "**(" + superscripts.Replace(power) + ")" })
	p := parser{tokens: token.FindAllString(text, -1)}
	if len(p.tokens) == 0 {
		return product{scale: 1}, true
	}
	result := p.product()
	return result, !p.failed && len(p.tokens) == 0
}

type parser struct {
	tokens []string
	failed bool
}

func (p *parser) take(token string) bool {
	if len(p.tokens) == 0 || p.tokens[0] != token {
		return false
	}
	p.tokens = p.tokens[1:]
	return true
}

// product reads factors that are joined by "*", "/", "." or nothing.
func (p *parser) product() product {
	result := p.factor()
	for !p.failed && len(p.tokens) > 0 && p.tokens[0] != ")" {
		sign := 1.0
		if p.take("/") {
			sign = -1
		} else if !p.take("*") && !p.take(".") && (p.tokens[0] == "+" || p.tokens[0] == "-") {
			p.failed = true
		}
		result = result.times(p.factor(), sign)
	}
	return result
}

func (p *parser) factor() product {
	switch {
	case p.take("+"):
		return p.factor()
	case p.take("-"):
		return p.factor().times(product{scale: -1}, 1)
	}
	base := p.atom()
	if !p.take("**") {
		return base
	}
	exponent := p.factor()
	p.failed = p.failed || len(exponent.powers) > 0
	return base.raised(exponent.scale)
}

func (p *parser) atom() product {
	if p.failed || len(p.tokens) == 0 {
		p.failed = true
		return product{}
	}
	if p.take("(") {
		inner := p.product()
		p.failed = p.failed || !p.take(")")
		return inner
	}
	text := p.tokens[0]
	p.tokens = p.tokens[1:]
	if word.MatchString(text) {
		return product{scale: 1, powers: map[string]float64{text: 1}}
	}
	number, err := strconv.ParseFloat(text, 64)
	p.failed = err != nil
	return product{scale: number}
}
